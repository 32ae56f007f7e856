#include "kernels/cpu/cpu_engine.h"

#include <algorithm>
#include <atomic>
#include <ctime>
#include <exception>
#include <optional>

#include "kernels/cpu/tuning_schedule.h"
#include "kernels/cpu/worker.h"

namespace dptab {
namespace {

using namespace cpu;

// Enough centres to pay for streaming the weights, and few enough that their inputs stay in cache.
constexpr int64_t kBlockCenters = 96;
constexpr int64_t kWholeTiles = 24;
constexpr int kMostThreads = 4096;

// A recipe as the engine holds it.
template <class T>
struct Prepared {
  std::optional<PackedRecipe<T>> plain;  // once an atom needs it
  std::optional<PackedRecipe<T>> tuned;  // once it has been tuned
  TuningSchedule schedule;
};

InstructionSet instruction_set(const std::string& name) {
  for (InstructionSet& set : usable_instruction_sets()) {
    if (name.empty() || name == set.name) return std::move(set);
  }
  fail("this processor does not run the instruction set ", name);
}

// The largest scratch, and needed only within a call. So the engines of an ensemble share it.
std::vector<Site>& shared_sites() {
  static thread_local std::vector<Site> sites;
  return sites;
}

template <class T>
class CpuEngine final : public Engine {
 public:
  CpuEngine(std::shared_ptr<const Potential> source, InstructionSet set, const Kernels<T>& kernels,
            int threads)
      : Engine(std::move(source)),
        set_(std::move(set)),
        tile_(kernels.tile),
        workers_(threads, Worker<T>(kernels)),
        queues_(potential().element_count()) {
    for (const Element& element : potential().elements()) {
      prepared_.emplace_back(element.recipes.size()).front().plain = pack<T>(element.recipes.front(), tile_);
    }
  }

  std::string description() const override {
    return concat("CPU, ", set_.name, ", ", workers_.size(), workers_.size() == 1 ? " thread" : " threads");
  }

  std::vector<StageTime> take_stage_times() override {
    std::vector<StageTime> times{{"neighbours"}, {"tables"}, {"fitting"}, {"tables, back"}, {"forces"}};
    for (Worker<T>& worker : workers_) {
      for (int stage = 0; stage < StageClock::kStages; ++stage) {
        times[stage].seconds += worker.clock.seconds[stage] / static_cast<double>(workers_.size());
      }
      times[StageClock::fitting].operations += worker.clock.fitting_operations;
      worker.clock = {};
      worker.clock.enabled = true;
    }
    return times;
  }

 private:
  Totals run(const Atoms& atoms, const NeighborList& neighbors, const Outputs& outputs,
             Units units) override {
    check_packed_shapes();
    const std::span<Site> sites(room_for(shared_sites(), atoms.types.size()), atoms.types.size());
    if (const Fault fault = make_sites(atoms, units.length, sites); fault.kind) throw_fault(fault, atoms);
    Step step{.potential = potential(),
              .atoms = atoms,
              .neighbors = neighbors,
              .outputs = outputs,
              .units = units,
              .sites = sites,
              .deferred = deferred_,
              .strays = strays_};
    std::span<const int> centers = neighbors.centers;
    for (size_t recipe = 0; !centers.empty(); ++recipe) {
      queue_up(centers, step);
      deferred_.clear();
      strays_.clear();
      run_queues(recipe, false, step);
      // Whatever the threads' order was, the next rounds get the same blocks.
      std::ranges::sort(deferred_);
      std::ranges::sort(strays_);
      if (atoms.steps > 0) keep_tuned(recipe, step);
      queue_up(strays_, step);
      run_queues(recipe, true, step);
      centers = deferred_;
    }
    step.totals.energy *= units.energy;
    for (double& component : step.totals.virial) component *= units.energy;
    return step.totals;
  }

  void check_packed_shapes() const {
    require_length(potential().elements().size(), prepared_.size(), "the list of elements");
    for (size_t element = 0; element < prepared_.size(); ++element) {
      const std::vector<Recipe>& recipes = potential().elements()[element].recipes;
      require_length(recipes.size(), prepared_[element].size(), "the list of an element's tables");
      for (size_t index = 0; index < recipes.size(); ++index) {
        if (const auto& plain = prepared_[element][index].plain) require_same_shapes(*plain, recipes[index]);
      }
    }
  }

  void queue_up(std::span<const int> centers, const Step& step) {
    for (std::vector<int>& queue : queues_) queue.clear();
    for (const int center : centers) {
      if (center < 0 || center >= step.atoms.local) throw_fault({Fault::center, 0, center}, step.atoms);
      if (const int element = element_of(step.sites[center].key); element >= 0)
        queues_[element].push_back(center);
    }
  }

  void run_queues(size_t recipe, bool are_strays, Step& step) {
    blocks_.clear();
    const int64_t threads = std::ssize(workers_);
    for (size_t index = 0; index < queues_.size(); ++index) {
      std::span<const int> queue = queues_[index];
      if (queue.empty()) continue;
      const Element& element = potential().elements()[index];
      require(recipe < element.recipes.size(), "no table reaches contact");
      // Most runs never need a later recipe.
      Prepared<T>& prepared = prepared_[index][recipe];
      if (!prepared.plain) prepared.plain = pack<T>(element.recipes[recipe], tile_);
      const PackedRecipe<T>* tuned =
          step.atoms.steps > 0 && prepared.tuned && !are_strays ? &*prepared.tuned : &untuned_;
      const Size count = Size(queue.size()).groups_of(kBlockCenters).rounded_up_to(threads);
      const Size even = Size(queue.size()).groups_of(count);
      const size_t size = even.rounded_up_to(count.get() > 4 * threads ? kWholeTiles : 2).get();
      for (; !queue.empty(); queue = queue.subspan(blocks_.back().centers.size())) {
        blocks_.push_back({&element, &element.recipes[recipe], &*prepared.plain, tuned,
                           queue.first(std::min(size, queue.size())), are_strays});
      }
    }
    run_blocks(step);
  }

  // The queues still hold the centres that tried the recipe.
  void keep_tuned(size_t recipe, const Step& step) {
    const Atoms& atoms = step.atoms;
    const double to_come =
        recipe == 0 ? static_cast<double>(atoms.steps) * static_cast<double>(atoms.local) : 0;
    for (int element = 0; element < std::ssize(queues_); ++element) {
      const auto is_own = [&](int center) { return element_of(step.sites[center].key) == element; };
      std::vector<int>& queue = queues_[element];
      const int64_t served = std::ssize(queue) - std::ranges::count_if(deferred_, is_own);
      if (served == 0) continue;
      Prepared<T>& prepared = prepared_[element][recipe];
      prepared.schedule.count(served, std::ranges::count_if(strays_, is_own));
      if (!atoms.may_pause || !prepared.schedule.is_due(to_come, std::ssize(workers_))) continue;
      std::vector<int> strays;
      std::ranges::copy_if(strays_, std::back_inserter(strays), is_own);
      std::erase_if(queue, [&](int center) { return std::ranges::binary_search(deferred_, center); });
      prepared.tuned = tuned_to(sample_centers(queue, strays), potential().elements()[element], recipe, step);
      prepared.schedule.note_tuning();
    }
  }

  PackedRecipe<T> tuned_to(std::span<const int> sample, const Element& element, size_t index,
                           const Step& step) const {
    const Recipe& recipe = element.recipes[index];
    const PackedRecipe<double> plain = pack<double>(recipe, tile_);
    Worker<double> worker(set_.full);
    const RecipePlan plan = tune(recipe, index + 1 < element.recipes.size(), potential().precision(), tile_,
                                 [&](const PackedRecipe<double>& tuned) {
                                   return worker.attempt({&element, &recipe, &plain, &tuned, sample}, step);
                                 });
    return pack_tuned<T>(recipe, plan, tile_);
  }

  // Nothing may be thrown out of a parallel region, so the first failure is kept until all threads have
  // stopped.
  void run_blocks(Step& step) {
    std::atomic<size_t> next = 0;
    std::exception_ptr failure;
    const int threads = static_cast<int>(std::clamp<size_t>(blocks_.size(), 1, workers_.size()));
#pragma omp parallel for num_threads(threads) if (threads > 1)
    for (int thread = 0; thread < threads; ++thread) {
      try {
        for (size_t block = next++; block < blocks_.size(); block = next++) {
          if (const Fault fault = workers_[thread].run(blocks_[block], step); fault.kind)
            throw_fault(fault, step.atoms);
        }
      } catch (...) {
        next = blocks_.size();
        const std::lock_guard lock(step.mutex);
        if (!failure) failure = std::current_exception();
      }
    }
    if (failure) std::rethrow_exception(failure);
  }

  InstructionSet set_;
  Tile tile_;
  std::vector<std::vector<Prepared<T>>> prepared_;  // [element][recipe]
  PackedRecipe<T> untuned_;
  std::vector<Worker<T>> workers_;
  std::vector<std::vector<int>> queues_;  // centres by element
  std::vector<int> deferred_;
  std::vector<int> strays_;
  std::vector<Block<T>> blocks_;
};

double thread_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

}  // namespace

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const InstructionSet& set : usable_instruction_sets()) names.push_back(set.name);
  return names;
}

std::unique_ptr<Engine> make_cpu_engine(std::shared_ptr<const Potential> potential,
                                        const CpuOptions& options) {
  require(options.threads >= 1 && options.threads <= kMostThreads, "the number of threads is ",
          options.threads, ", expected 1 to ", kMostThreads);
  const InstructionSet set = instruction_set(options.instruction_set);
  if (potential->precision() == Precision::full) {
    return std::make_unique<CpuEngine<double>>(std::move(potential), set, set.full, options.threads);
  }
  return std::make_unique<CpuEngine<float>>(std::move(potential), set, set.mixed, options.threads);
}

double measure_peak(Precision precision, const std::string& name) {
  const InstructionSet set = instruction_set(name);
  double best = 0;
  for (int trial = 0; trial < 20; ++trial) {
    const double start = thread_seconds();
    const double operations = (precision == Precision::full ? set.full.spin : set.mixed.spin)(500'000);
    best = std::max(best, operations / (thread_seconds() - start));
  }
  return best;
}

}  // namespace dptab

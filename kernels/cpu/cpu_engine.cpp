#include "kernels/cpu/cpu_engine.h"

#include <algorithm>
#include <atomic>
#include <ctime>
#include <exception>
#include <optional>

#include "kernels/cpu/worker.h"

namespace dptab {
namespace {

using namespace cpu;

// Enough centres to pay for streaming the weights, and few enough that their inputs stay in cache.
constexpr int64_t kBlockCenters = 96;
constexpr int64_t kWholeTiles = 24;
constexpr int kMostThreads = 4096;
// Tuning takes about as long as this many centres. It is repeated when as many have run without its help,
constexpr int64_t kTuningCost = 2000;
// where each centre that it did help counts as this fraction of one.
constexpr double kAgeing = 1. / 500;
constexpr size_t kMostStrays = 32;

// A recipe as the engine holds it.
template <class T>
struct Prepared {
  std::optional<PackedRecipe<T>> plain;  // once an atom needs it
  std::optional<PackedRecipe<T>> tuned;  // once it has been tuned
  double unhelped = 0;                   // centres since then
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
  CpuEngine(std::shared_ptr<const Potential> source, std::string name, const Kernels<T>& kernels, int threads)
      : Engine(std::move(source)),
        name_(std::move(name)),
        tile_(kernels.tile),
        workers_(threads, Worker<T>(kernels)),
        queues_(potential().element_count()) {
    for (const Element& element : potential().elements()) {
      Prepared<T>& first = prepared_.emplace_back(element.recipes.size()).front();
      first = {.plain = pack<T>(element.recipes.front(), tile_), .unhelped = kTuningCost};
    }
  }

  std::string description() const override {
    return concat("CPU, ", name_, ", ", workers_.size(), workers_.size() == 1 ? " thread" : " threads");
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
              .deferred = deferred_};
    std::span<const int> centers = neighbors.centers;
    for (size_t recipe = 0; !centers.empty(); ++recipe) {
      plan_blocks(centers, recipe, step);
      deferred_.clear();
      run_blocks(step);
      if (atoms.in_dynamics) keep_tuned(recipe, step);
      // Whatever the threads' order was, the next round gets the same blocks.
      std::sort(deferred_.begin(), deferred_.end());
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

  void plan_blocks(std::span<const int> centers, size_t recipe, const Step& step) {
    for (std::vector<int>& queue : queues_) queue.clear();
    for (const int center : centers) {
      if (center < 0 || center >= step.atoms.local) throw_fault({Fault::center, 0, center}, step.atoms);
      if (const int element = element_of(step.sites[center].key); element >= 0)
        queues_[element].push_back(center);
    }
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
      const PackedRecipe<T>* tuned = step.atoms.in_dynamics && prepared.tuned ? &*prepared.tuned : &untuned_;
      const Size count = Size(queue.size()).groups_of(kBlockCenters).rounded_up_to(threads);
      const Size even = Size(queue.size()).groups_of(count);
      const size_t size = even.rounded_up_to(count.get() > 4 * threads ? kWholeTiles : 2).get();
      for (; !queue.empty(); queue = queue.subspan(blocks_.back().centers.size())) {
        blocks_.push_back({&element, &element.recipes[recipe], &*prepared.plain, tuned,
                           queue.first(std::min(size, queue.size()))});
      }
    }
  }

  // After a round, whose blocks are in the order of their elements.
  void keep_tuned(size_t recipe, const Step& step) {
    auto block = blocks_.begin();
    for (size_t element = 0; element < queues_.size(); ++element) {
      const std::vector<int>& queue = queues_[element];
      if (queue.empty()) continue;
      Prepared<T>& prepared = prepared_[element][recipe];
      Block<T> sample = *block;
      sample_.clear();
      for (; block != blocks_.end() && block->element == sample.element; ++block) {
        const bool helped = prepared.tuned && block->stray < 0;
        prepared.unhelped += static_cast<double>(block->centers.size()) * (helped ? kAgeing : 1);
        if (block->stray >= 0 && sample_.size() < kMostStrays) sample_.push_back(block->stray);
      }
      if (prepared.unhelped < kTuningCost) continue;
      const size_t count = std::min<size_t>(queue.size(), kBlockCenters);
      for (size_t index = 0; index < count; ++index) sample_.push_back(queue[index * queue.size() / count]);
      sample.centers = sample_;
      prepared.tuned = tune<T>(*sample.recipe, recipe + 1 < sample.element->recipes.size(), tile_,
                               [&](const PackedRecipe<T>& tuned) {
                                 sample.tuned = &tuned;
                                 return workers_.front().attempt(sample, step);
                               });
      prepared.unhelped = 0;
    }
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

  std::string name_;
  Tile tile_;
  std::vector<std::vector<Prepared<T>>> prepared_;  // [element][recipe]
  PackedRecipe<T> untuned_;
  std::vector<Worker<T>> workers_;
  std::vector<std::vector<int>> queues_;  // centres by element
  std::vector<int> deferred_;
  std::vector<int> sample_;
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
    return std::make_unique<CpuEngine<double>>(std::move(potential), set.name, set.full, options.threads);
  }
  return std::make_unique<CpuEngine<float>>(std::move(potential), set.name, set.mixed, options.threads);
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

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
      packed_.emplace_back(element.recipes.size()).front() = pack<T>(element.recipes.front(), tile_);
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
      // Whatever the threads' order was, the next round gets the same blocks.
      std::sort(deferred_.begin(), deferred_.end());
      centers = deferred_;
    }
    step.totals.energy *= units.energy;
    for (double& component : step.totals.virial) component *= units.energy;
    return step.totals;
  }

  void check_packed_shapes() const {
    require_length(potential().elements().size(), packed_.size(), "the list of elements");
    for (size_t element = 0; element < packed_.size(); ++element) {
      const std::vector<Recipe>& recipes = potential().elements()[element].recipes;
      require_length(recipes.size(), packed_[element].size(), "the list of an element's tables");
      for (size_t index = 0; index < recipes.size(); ++index) {
        if (packed_[element][index]) require_same_shapes(*packed_[element][index], recipes[index]);
      }
    }
  }

  void plan_blocks(std::span<const int> centers, size_t recipe, const Step& step) {
    for (std::vector<int>& queue : queues_) queue.clear();
    for (const int center : centers) {
      if (center < 0 || center >= step.atoms.local) throw_fault({Fault::center, 0, center}, step.atoms);
      if (step.sites[center].element >= 0) queues_[step.sites[center].element].push_back(center);
    }
    blocks_.clear();
    const int64_t threads = std::ssize(workers_);
    for (size_t index = 0; index < queues_.size(); ++index) {
      std::span<const int> queue = queues_[index];
      if (queue.empty()) continue;
      const Element& element = potential().elements()[index];
      require(recipe < element.recipes.size(), "no table reaches contact");
      // Most runs never need a later recipe.
      std::optional<PackedRecipe<T>>& packed = packed_[index][recipe];
      if (!packed) packed = pack<T>(element.recipes[recipe], tile_);
      const Size count = Size(queue.size()).groups_of(kBlockCenters).rounded_up_to(threads);
      const Size even = Size(queue.size()).groups_of(count);
      const size_t size = even.rounded_up_to(count.get() > 4 * threads ? kWholeTiles : 2).get();
      for (; !queue.empty(); queue = queue.subspan(blocks_.back().centers.size())) {
        blocks_.push_back(
            {&element, &element.recipes[recipe], &*packed, queue.first(std::min(size, queue.size()))});
      }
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
  std::vector<std::vector<std::optional<PackedRecipe<T>>>> packed_;  // [element][recipe]
  std::vector<Worker<T>> workers_;
  std::vector<std::vector<int>> queues_;  // centres by element
  std::vector<int> deferred_;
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

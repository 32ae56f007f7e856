#include "kernels/gpu/gpu_engine.h"

#include <algorithm>
#include <chrono>
#include <deque>
#include <utility>

#include "kernels/gpu/inputs.h"
#include "kernels/gpu/program.h"
#include "kernels/gpu/results.h"

namespace dptab::gpu {
namespace {

// A wave has this many rows for each multiprocessor, and just fills the device. A chunk is as many waves as
// fit the larger of two budgets. It is one wave if that is over budget, and less only beyond a hard limit.
constexpr int kWaveRows = 32;
constexpr int kMostWaves = 4;
constexpr int64_t kScratchBytes = int64_t{56} << 20;
constexpr int64_t kScratchBytesPerAtom = 512;
constexpr int64_t kMostScratchBytes = int64_t{512} << 20;
constexpr int kFirstCapacity = 256;

// Times stages, once asked to, by waiting for the device after each.
class StageClock {
 public:
  explicit StageClock(Gpu& gpu) : gpu_(gpu) {}

  void start() { last_ = Clock::now(); }

  void charge(const char* name, double operations = 0) {
    if (!running_) return;
    gpu_.wait();
    auto stage =
        std::find_if(times_.begin(), times_.end(), [&](const StageTime& s) { return s.name == name; });
    if (stage == times_.end()) stage = times_.insert(stage, {name});
    const Clock::time_point begun = std::exchange(last_, Clock::now());
    stage->seconds += std::chrono::duration<double>(last_ - begun).count();
    stage->operations += operations;
  }

  std::vector<StageTime> take() {
    running_ = true;
    return std::exchange(times_, {});
  }

 private:
  using Clock = std::chrono::steady_clock;
  Gpu& gpu_;
  bool running_ = false;
  Clock::time_point last_;
  std::vector<StageTime> times_;
};

template <class T>
class GpuEngine final : public Engine {
 public:
  GpuEngine(std::shared_ptr<const Potential> potential, std::shared_ptr<Gpu> gpu)
      : Engine(std::move(potential)), gpu_(std::move(gpu)) {
    gpu_->select();
    capacity_ = std::clamp(program(0).slots, 1, kFirstCapacity);
  }

  std::string description() const override { return concat("GPU, ", gpu_->properties().name); }
  std::vector<StageTime> take_stage_times() override { return clock_.take(); }

 private:
  Totals run(const Atoms& atoms, const NeighborList& neighbors, const Outputs& outputs,
             Units units) override {
    gpu_->select();
    // A step that ended in an error may still be reading the pinned memory.
    if (std::exchange(busy_, true)) gpu_->wait();
    clock_.start();
    inputs_.upload(atoms, neighbors, units);
    clock_.charge("upload");
    if (inputs_.rows().size() == 0) return {};
    while (!evaluate(atoms, outputs, units)) continue;
    busy_ = false;
    const Totals totals = results_.add_to(outputs, atoms, units);
    clock_.charge("download");
    return totals;
  }

  // Returns false if the lists were too short. They are longer then.
  bool evaluate(const Atoms& atoms, const Outputs& outputs, Units units) {
    results_.start(atoms, outputs, inputs_.rows().size());
    inputs_.place_sites(results_.on_device().report);
    clock_.charge("neighbours");
    for (size_t recipe = 0;; ++recipe) {
      run_rows(program(recipe), recipe == 0 ? inputs_.rows() : later_rows_, units);
      const Report& report = results_.fetch(atoms);
      clock_.charge("download");
      if (report.needed_capacity > 0) {
        capacity_ =
            narrow(Size(report.needed_capacity) + report.needed_capacity / 8, "neighbours of an atom");
        return false;
      }
      if (report.deferred == 0) return true;
      later_rows_.upload(results_.take_deferred(), inputs_.element_of_atom(), potential().element_count());
    }
  }

  // Later recipes are large and seldom used, so they go up when an atom first needs them.
  const Program<T>& program(size_t recipe) {
    if (recipe == programs_.size()) programs_.emplace_back(*gpu_, potential(), recipe);
    return programs_[recipe];
  }

  int rows_in_chunk(const Program<T>& program, int64_t rows) const {
    const Size for_neighbor =
        Size(program.selections + 1) * sizeof(int) + (program.has_angular_term ? sizeof(Leg) : 0);
    const Size for_row = Size(program.stride) * sizeof(T) + for_neighbor * capacity_ + sizeof(Center);
    const int64_t budget =
        std::max(kScratchBytes, (Size(inputs_.rows().size()) * kScratchBytesPerAtom).get());
    const int64_t wave =
        (Size(gpu_->properties().multiprocessors) * kWaveRows).rounded_up_to(kGroupRows).get();
    const int64_t waves = std::clamp<int64_t>(budget / (for_row * wave).get(), 1, kMostWaves);
    const int64_t groups = std::max<int64_t>(kMostScratchBytes / (for_row * kGroupRows).get(), 1);
    return narrow(std::min({rows, waves * wave, groups * kGroupRows}), "rows in a chunk");
  }

  void run_rows(const Program<T>& program, const Rows& rows, Units units) {
    const int most = rows_in_chunk(program, rows.size());
    const int lists = program.selections + 1;
    Chunk chunk{.elements = potential().element_count(),
                .lists = lists,
                .capacity = capacity_,
                .inverse_length = 1 / units.length,
                .sites = inputs_.sites(),
                .recipes = program.recipes,
                .centers = centers_.reserve(most),
                .counts = counts_.reserve(Size(most) * lists),
                .neighbors = neighbors_.reserve(Size(most) * lists * capacity_),
                .legs = legs_.reserve(Size(most) * (program.has_angular_term ? capacity_ : 0)),
                .results = results_.on_device()};
    work_.reserve(Size(most) * program.stride);
    for (int64_t first = 0; first < rows.size(); first += most) {
      chunk.rows = static_cast<int>(std::min<int64_t>(most, rows.size() - first));
      run_chunk(program, chunk, rows.atoms() + first);
    }
    for (int element = 0; element < chunk.elements; ++element) {
      clock_.charge("fitting", program.operations[element] * rows.centers_by_element()[element]);
    }
  }

  void run_chunk(const Program<T>& program, const Chunk& chunk, const int* atoms) {
    const auto blend = [&](bool apply) {
      if (program.has_short_range)
        gpu_->launch(BlendShortRange{chunk, apply}, chunk.rows, gpu_->properties().lanes);
    };
    gpu_->launch(inputs_.search(chunk, atoms), chunk.rows, kThreads, sizeof(FindNeighbors::Shared));
    blend(false);
    clock_.charge("neighbours");
    for (const auto& stage : program.stages)
      run_stage(stage, chunk, {stage.parts, work_.data(), program.stride});
    blend(true);
    gpu_->launch(SumEnergies{chunk}, Size(chunk.rows).groups_of(kThreads));
    clock_.charge("forces");
  }

  void run_stage(const typename Program<T>::Stage& stage, const Chunk& chunk, const Work<T>& work) {
    // Compilers widen loads to 16 bytes.
    const Size shared_bytes = (Size(stage.sums) * sizeof(T)).rounded_up_to(16) + sizeof(TermShared<T>);
    gpu_->launch(Describe<T>{chunk, work, inputs_.parameters(), potential().frame_parameters(),
                             potential().atom_parameters()},
                 chunk.rows, kThreads, shared_bytes);
    clock_.charge("tables");
    const int layers = static_cast<int>(stage.layers.size());
    // A part without terms exerts no force.
    const bool pushes = stage.sums > 0;
    for (int l = 0; l < layers; ++l) run_layer(chunk, work, l, stage.layers[l].outputs, false);
    for (int l = layers - 1; pushes && l >= 0; --l) run_layer(chunk, work, l, stage.layers[l].inputs, true);
    clock_.charge("fitting");
    if (pushes) gpu_->launch(ApplyForces<T>{chunk, work}, chunk.rows, kThreads, shared_bytes);
    clock_.charge("forces");
  }

  void run_layer(const Chunk& chunk, const Work<T>& work, int layer, int width, bool backward) {
    const auto columns = [&](auto tile) { return Size(padded<T>(width)).groups_of(tile.kColumns); };
    const auto blocks = [&](auto tile) { return columns(tile) * (chunk.rows / tile.kRows); };
    const auto launch = [&]<class Tile>(Tile tile) {
      gpu_->launch(RunLayer<T, Tile>{chunk.centers, work, layer, narrow(columns(tile), "tiles"), backward},
                   blocks(tile), kThreads, Tile::kSharedBytes);
    };
    if (blocks(LargeTile{}).get() >= gpu_->properties().multiprocessors) {
      launch(LargeTile{});
    } else {
      launch(SmallTile{});
    }
  }

  std::shared_ptr<Gpu> gpu_;
  std::deque<Program<T>> programs_;  // by recipe
  Inputs inputs_{*gpu_, potential()};
  Rows later_rows_{*gpu_};
  ResultBuffers results_{*gpu_};
  Buffer<Center> centers_{*gpu_, "a chunk's centres"};
  Buffer<int> counts_{*gpu_, "a chunk's neighbours"};
  Buffer<int> neighbors_{*gpu_, "a chunk's neighbours"};
  Buffer<Leg> legs_{*gpu_, "a chunk's neighbours"};
  Buffer<T> work_{*gpu_, "a chunk's fitting nets"};
  StageClock clock_{*gpu_};
  int capacity_ = 0;  // of a list of neighbours
  bool busy_ = false;
};

}  // namespace

std::unique_ptr<Engine> make_engine(std::shared_ptr<const Potential> potential, std::shared_ptr<Gpu> gpu) {
  if (potential->precision() == Precision::mixed) {
    return std::make_unique<GpuEngine<float>>(std::move(potential), std::move(gpu));
  }
  return std::make_unique<GpuEngine<double>>(std::move(potential), std::move(gpu));
}

}  // namespace dptab::gpu

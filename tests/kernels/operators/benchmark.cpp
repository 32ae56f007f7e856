// Times the host operators in CPU time. With DeePMD-kit's libdeepmd.so in LD_PRELOAD, times its own beside
// them.
#include <algorithm>
#include <cstdio>
#include <ctime>
#include <functional>
#include <random>

#include "kernels/operators/operators.h"

// clang-format off
namespace [[gnu::visibility("default")]] deepmd {
template <class R> using In = const R*;
template <class R> [[gnu::weak]] void tabulate_fusion_se_a_cpu(R*, In<R>, In<R>, In<R>, In<R>, In<R>, int, int, int, bool, int);
template <class R> [[gnu::weak]] void tabulate_fusion_se_a_grad_cpu(R*, R*, R*, In<R>, In<R>, In<R>, In<R>, In<R>, In<R>, int, int, int, bool, int);
template <class R> [[gnu::weak]] void tabulate_fusion_se_a_grad_grad_cpu(R*, In<R>, In<R>, In<R>, In<R>, In<R>, In<R>, In<R>, In<R>, int, int, int, bool, int);
template <class R> [[gnu::weak]] void tabulate_fusion_se_t_cpu(R*, In<R>, In<R>, In<R>, In<R>, int, int, int, int);
template <class R> [[gnu::weak]] void tabulate_fusion_se_t_grad_cpu(R*, R*, In<R>, In<R>, In<R>, In<R>, In<R>, int, int, int, int);
template <class R> [[gnu::weak]] void tabulate_fusion_se_t_grad_grad_cpu(R*, In<R>, In<R>, In<R>, In<R>, In<R>, In<R>, int, int, int, int);
template <class R> [[gnu::weak]] void tabulate_fusion_se_t_tebd_cpu(R*, In<R>, In<R>, In<R>, In<R>, int, int, int, int);
template <class R> [[gnu::weak]] void tabulate_fusion_se_t_tebd_grad_cpu(R*, In<R>, In<R>, In<R>, In<R>, In<R>, int, int, int, int);
template <class R> [[gnu::weak]] void tabulate_fusion_se_t_tebd_grad_grad_cpu(R*, In<R>, In<R>, In<R>, In<R>, In<R>, int, int, int, int);
template <class R> [[gnu::weak]] void tabulate_fusion_se_r_cpu(R*, In<R>, In<R>, In<R>, int, int, int);
template <class R> [[gnu::weak]] void tabulate_fusion_se_r_grad_cpu(R*, In<R>, In<R>, In<R>, In<R>, int, int, int);
template <class R> [[gnu::weak]] void tabulate_fusion_se_r_grad_grad_cpu(R*, In<R>, In<R>, In<R>, In<R>, int, int, int);
}  // namespace deepmd
// clang-format on

namespace {

using namespace dptab::operators;

constexpr int kAtoms = 64, kSide = 10, kSlots = kSide * kSide, kChannels = 100, kRows = 1200;
constexpr int64_t kAll = int64_t{kAtoms} * kSlots;

template <class Real>
struct Arrays {
  static std::vector<Real> random(int64_t count) {
    static std::mt19937 generator(1);
    std::vector<Real> values(count);
    for (Real& value : values) value = std::uniform_real_distribution<Real>(-1, 1)(generator);
    return values;
  }
  std::vector<Real> info = {-4, 4, 20, Real(0.01), Real(0.1)}, table = random(int64_t{kRows} * kChannels * 6);
  std::vector<Real> x = random(kAll), em = random(kAll * 4), gate = random(kAll * kChannels), dy = gate;
  std::vector<Real> dx = x, dem = em, dgate = gate, out = gate;
};

template <class Real>
void run_ours(Operator op, Pass pass, Arrays<Real>& a) {
  const bool radial = op == Operator::se_r, tebd = op == Operator::se_t_tebd;
  const Shape em = radial                         ? Shape{kAtoms, kSlots}
                   : tebd || op == Operator::se_t ? Shape{kAtoms, kSide, kSide}
                                                  : Shape{kAtoms, kSlots, 4};
  Shape out = radial || tebd ? em : op == Operator::se_t ? Shape{kAtoms} : Shape{kAtoms, 4};
  out.push_back(kChannels);
  const auto per_input = [&]<class T>(const T&, std::span<Real> x, std::span<Real> weights,
                                      std::span<Real> gate) {
    return PerInput<T>{radial ? T{} : T{x, {kAll, 1}}, tebd ? T{} : T{radial ? x : weights, em},
                       op == Operator::se_atten ? T{gate, {kAll, kChannels}} : T{}};
  };
  const Cotangents in = per_input(Input{}, a.x, a.em, a.gate);
  const Inputs inputs = {{std::span(a.table), {kRows, int64_t{kChannels} * 6}},
                         {std::span(a.info), {5}},
                         kChannels,
                         in.em_x,
                         tebd ? Input{std::span(a.x), em} : in.em,
                         in.two_embed};
  if (pass == Pass::forward) forward(op, inputs, {std::span(a.out), out});
  if (pass == Pass::grad) grad(op, inputs, {std::span(a.dy), out}, per_input(Output{}, a.dx, a.dem, a.dgate));
  if (pass == Pass::grad_grad) grad_grad(op, inputs, in, {std::span(a.out), out});
}

template <class Real>
void run_theirs(Operator op, Pass pass, Arrays<Real>& a) {
  using namespace deepmd;
  const Real *t = a.table.data(), *info = a.info.data(), *x = a.x.data(), *em = a.em.data(),
             *dy = a.dy.data();
  const Real* gate = op == Operator::se_atten ? a.gate.data() : nullptr;
  Real *out = a.out.data(), *dx = a.dx.data(), *dem = a.dem.data(), *dgate = gate ? a.dgate.data() : nullptr;
  const int n = kAtoms, m = kChannels;
  const bool first = pass == Pass::forward, second = pass == Pass::grad;
  if (op == Operator::se_t) {
    first    ? tabulate_fusion_se_t_cpu<Real>(out, t, info, x, x, n, kSide, kSide, m)
    : second ? tabulate_fusion_se_t_grad_cpu<Real>(dx, dem, t, info, x, x, dy, n, kSide, kSide, m)
             : tabulate_fusion_se_t_grad_grad_cpu<Real>(out, t, info, x, x, x, em, n, kSide, kSide, m);
  } else if (op == Operator::se_t_tebd) {
    first    ? tabulate_fusion_se_t_tebd_cpu<Real>(out, t, info, x, x, n, kSide, kSide, m)
    : second ? tabulate_fusion_se_t_tebd_grad_cpu<Real>(dx, t, info, x, x, dy, n, kSide, kSide, m)
             : tabulate_fusion_se_t_tebd_grad_grad_cpu<Real>(out, t, info, x, x, x, n, kSide, kSide, m);
  } else if (op == Operator::se_r) {
    first    ? tabulate_fusion_se_r_cpu<Real>(out, t, info, x, n, kSlots, m)
    : second ? tabulate_fusion_se_r_grad_cpu<Real>(dx, t, info, x, dy, n, kSlots, m)
             : tabulate_fusion_se_r_grad_grad_cpu<Real>(out, t, info, x, x, n, kSlots, m);
  } else {
    first    ? tabulate_fusion_se_a_cpu<Real>(out, t, info, x, em, gate, n, kSlots, m, false, 4)
    : second ? tabulate_fusion_se_a_grad_cpu<Real>(dx, dem, dgate, t, info, x, em, gate, dy, n, kSlots, m,
                                                   false, 4)
             : tabulate_fusion_se_a_grad_grad_cpu<Real>(out, t, info, x, em, gate, x, em, gate, n, kSlots, m,
                                                        false, 4);
  }
}

// For one slot and one channel, in the best of several runs.
double nanoseconds(const std::function<void()>& work) {
  std::clock_t best = CLOCKS_PER_SEC;
  for (int i = 0; i < 30; ++i) {
    const std::clock_t start = std::clock();
    work();
    best = std::min(best, std::clock() - start);
  }
  return 1e9 * double(best) / CLOCKS_PER_SEC / (kAll * kChannels);
}

template <class Real>
void report(const char* type) {
  Arrays<Real> arrays;
  for (Operator op :
       {Operator::se_a, Operator::se_atten, Operator::se_t, Operator::se_t_tebd, Operator::se_r}) {
    std::printf("| %s | %s |", name(op), type);
    for (Pass pass : {Pass::forward, Pass::grad, Pass::grad_grad}) {
      std::printf(" %.2f", nanoseconds([&] { run_ours(op, pass, arrays); }));
      if (deepmd::tabulate_fusion_se_r_cpu<Real> != nullptr) {
        std::printf(" (%.2f)", nanoseconds([&] { run_theirs(op, pass, arrays); }));
      }
      std::printf(" |");
    }
    std::printf("\n");
  }
}

}  // namespace

int main() {
  std::printf("| operator | type | forward | grad | grad-grad |\n|---|---|---|---|---|\n");
  report<double>("double");
  report<float>("float");
}

#pragma once

#include <cstdint>

#include "kernels/error.h"
#include "kernels/operators/call.h"
#include "kernels/operators/tensor.h"

// The tabulation operators of Deep Potential models, on DeePMD-kit's table layout. See docs/operators.md.
// Each function checks every argument first. If it throws an Error for one, it has written nothing.
namespace dptab::operators {

// With n atoms, M channels and g the tabulated function:
//              em            looks up   descriptor
//   se_a       [n, nnei, 4]  em_x       [n, 4, M]       sum over j of em[j, c] g(x_j)
//   se_atten   [n, nnei, 4]  em_x       [n, 4, M]       the same, with g times (1 + two_embed[j])
//   se_t       [n, ni, nj]   em_x       [n, M]          sum of x g(x); em gives only the shape
//   se_t_tebd  [n, ni, nj]   em_x       [n, ni, nj, M]  g(x); em gives only the shape
//   se_r       [n, nnei]     em         [n, nnei, M]    g(x)
enum class Operator { se_a, se_atten, se_t, se_t_tebd, se_r };

const char* name(Operator op);

struct Inputs {
  Input table;           // [rows, 6 M]; element 6 m + p of a row multiplies t^p in channel m
  Input table_info;      // lower, upper, max, fine stride, coarse stride, ...; always on the host
  int64_t channels = 0;  // M
  Input em_x;            // one value for each slot, in one to three dimensions; absent for se_r
  Input em;
  Input two_embed;  // se_atten only: M values for each slot, in one to three dimensions
  // se_a and se_atten only. Promises that an atom's slots end in identical padding, from the first one that
  // has the last one's em_x and zeros in em[j, 1..3]. That slot then counts for all, and takes their
  // gradient.
  bool is_sorted = false;
};

// One tensor for each input that the operator differentiates, in that input's shape. The others are absent.
// se_t_tebd has only em_x, and se_r only em.
template <class T>
struct PerInput {
  T em_x;
  T em;
  T two_embed;
};
using Gradients = PerInput<Output>;
using Cotangents = PerInput<Input>;

// Executes calls that have passed the checks, on one device. No call is empty of atoms, but its atoms may
// have no slots. `run` writes every element of the call's outputs.
class Backend {
 public:
  virtual ~Backend() = default;
  virtual Device device() const = 0;
  virtual void run(const Call<float>& call) = 0;
  virtual void run(const Call<double>& call) = 0;
};

// Divides the atoms of a large call among the OpenMP threads. Any number of threads may call it at once.
Backend& host_backend();

void forward(Operator op, const Inputs& inputs, const Output& descriptor, Backend& backend = host_backend());

// The gradient of sum(dy * descriptor). In se_t, `em` takes the part that comes through the factor x.
void grad(Operator op, const Inputs& inputs, const Input& dy, const Gradients& gradients,
          Backend& backend = host_backend());

// The gradient of sum(cotangents * gradients) with respect to dy.
void grad_grad(Operator op, const Inputs& inputs, const Cotangents& cotangents, const Output& dz_dy,
               Backend& backend = host_backend());

}  // namespace dptab::operators

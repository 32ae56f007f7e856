#pragma once

#include "kernels/gpu/device/block.h"

// A term's sums are linear in its table, and a centre's neighbours fall into few rows of it. So a block adds
// up weight * t^n for each row first, and meets the channels once for each row rather than each neighbour.
namespace dptab::gpu {

struct Lookup {
  int key = -1;  // of the row; -1 for none
  double t = 0;
  double scale = 0;  // dt/dx
};

template <class T>
DPTAB_DEVICE Lookup look_up(const DeviceTerm<T>& term, int table_index, double x) {
  const DeviceTable table = term.tables[table_index];
  if (table.rows == 0) return {};
  const int key = table.first_key + find_row(table.knots, table.rows, x);
  const RowSpan span = term.spans[key];
  return {key, (x - span.middle) * span.scale, span.scale};
}

// [channel][sum]
template <class T>
DPTAB_DEVICE T* shared_sums() {
  return reinterpret_cast<T*>(shared_memory() + sizeof(TermShared<T>));
}

// A small hash table in shared memory, from a row's key to a slot of `stride` values.
template <class T>
class Slots {
 public:
  DPTAB_DEVICE explicit Slots(int stride)
      : stride_(stride), count_(least(TermShared<T>::kValues / stride, TermShared<T>::kSlots)) {}

  // A barrier must follow.
  DPTAB_DEVICE void clear() const {
    memory().keys[thread()] = -1;
    if (thread() == 0) memory().used_count = 0;
  }

  // The key's values, or null if there is no room for it.
  DPTAB_DEVICE T* claim(int key) const {
    int slot = key % count_;
    for (int attempt = 0; attempt < 4; ++attempt) {
      const int owner = atomicCAS(&memory().keys[slot], -1, key);
      if (owner == -1) memory().used[atomicAdd(&memory().used_count, 1)] = slot;
      if (owner == -1 || owner == key) return memory().values + slot * stride_;
      slot = slot + 1 == count_ ? 0 : slot + 1;
    }
    return nullptr;
  }

  // The slots in use, in the order in which they were claimed.
  DPTAB_DEVICE int used() const { return memory().used_count; }
  DPTAB_DEVICE int64_t key(int index) const { return memory().keys[memory().used[index]]; }
  DPTAB_DEVICE T* values(int index) const { return memory().values + memory().used[index] * stride_; }

  DPTAB_DEVICE static TermShared<T>& memory() { return shared<TermShared<T>>(); }

 private:
  int stride_;
  int count_;
};

// Adds weights[c] * G(x) to the shared sums. All threads make every call together.
template <class T, int kSums>
class RowSums {
 public:
  DPTAB_DEVICE explicit RowSums(const DeviceTerm<T>& term) : term_(term), slots_(term.powers * kSums) {
    clear();
  }

  DPTAB_DEVICE void add(const Lookup& lookup, const Pack<T, kSums>& weights) {
    for (bool waiting = lookup.key >= 0;;) {
      if (T* values = waiting ? slots_.claim(lookup.key) : nullptr) {
        add_powers(values, static_cast<T>(lookup.t), weights);
        waiting = false;
      }
      if (!any_thread(waiting)) return;
      finish();
      clear();
    }
  }

  // Applies the table to the powers.
  DPTAB_DEVICE void finish() const {
    const int channels = term_.channels, powers = term_.powers, used = slots_.used();
    const int teams = channels < kThreads ? kThreads / channels : 1;  // they share the slots
    for (int item = thread(); item < teams * channels; item += kThreads) {
      const int m = item % channels;
      T sums[kSums] = {};
      for (int index = item / channels; index < used; index += teams) {
        const T* coefficients = term_.by_power + slots_.key(index) * powers * channels + m;
        const T* values = slots_.values(index);
        for (int first = 0; first < powers; first += 8) {
          DPTAB_UNROLL
          for (int n = 0; n < 8; ++n, coefficients += channels, values += kSums) {
            const Pack<T, kSums> power = pack_at<kSums>(values);
            for (int c = 0; c < kSums; ++c) sums[c] += power[c] * *coefficients;
          }
        }
      }
      for (int c = 0; c < kSums; ++c) atomicAdd(shared_sums<T>() + (m * kSums + c), sums[c]);
    }
    barrier();
  }

 private:
  DPTAB_DEVICE void clear() const {
    slots_.clear();
    for (int i = thread(); i < TermShared<T>::kValues; i += kThreads) slots_.memory().values[i] = 0;
    barrier();
  }

  // Each thread starts at another power and sum, so that threads with the same row seldom collide.
  DPTAB_DEVICE void add_powers(T* values, T t, Pack<T, kSums> weights) const {
    const int powers = term_.powers;
    const int turn = thread() % kSums;
    if constexpr (kSums == 4) {
      if ((turn & 1) != 0) weights = {{weights[1], weights[0], weights[3], weights[2]}};
      if ((turn & 2) != 0) weights = {{weights[2], weights[3], weights[0], weights[1]}};
    }
    int n = (thread() / kSums) & (powers - 1);
    T power = 1, square = t;
    for (int bit = 1; bit < 16; bit *= 2, square *= square) power *= (n & bit) != 0 ? square : T(1);
    for (int step = 0; step < powers; ++step) {
      for (int c = 0; c < kSums; ++c) atomicAdd(values + (n * kSums + (c ^ turn)), power * weights[c]);
      n = (n + 1) & (powers - 1);
      power = n == 0 ? T(1) : power * t;
    }
  }

  const DeviceTerm<T>& term_;
  Slots<T> slots_;
};

// With A the derivatives in the shared sums, gives the sum over channels of A[c] G(x), and its slope by x:
// within a row, that is one polynomial. All threads make every call together.
template <class T, int kSums>
class RowPolynomials {
 public:
  // The extra power puts the slots in different banks.
  DPTAB_DEVICE explicit RowPolynomials(const DeviceTerm<T>& term)
      : term_(term), slots_((term.powers + 1) * kSums) {
    clear();
  }

  // Leaves `results` as they are if there is no row.
  DPTAB_DEVICE void evaluate(const Lookup& lookup, Sloped<T> (&results)[kSums]) {
    for (bool waiting = lookup.key >= 0;;) {
      const T* values = waiting ? slots_.claim(lookup.key) : nullptr;
      barrier();
      project_new_rows();
      if (values != nullptr) {
        horner(values, lookup, results);
        waiting = false;
      }
      if (!any_thread(waiting)) return;
      clear();
    }
  }

 private:
  DPTAB_DEVICE void clear() {
    slots_.clear();
    projected_ = 0;
    barrier();
  }

  DPTAB_DEVICE void project_new_rows() {
    const int channels = term_.channels, powers = term_.powers, used = slots_.used();
    if (used == projected_) return;
    for (int item = projected_ * powers + thread(); item < used * powers; item += kThreads) {
      const int index = item / powers, n = item % powers;
      const T* coefficients = term_.by_channel + slots_.key(index) * channels * powers + n;
      const T* derivatives = shared_sums<T>();
      Pack<T, kSums> sums{};
      for (int m = 0; m < channels; ++m, coefficients += powers, derivatives += kSums) {
        const Pack<T, kSums> derivative = pack_at<kSums>(derivatives);
        for (int c = 0; c < kSums; ++c) sums[c] += derivative[c] * *coefficients;
      }
      pack_at<kSums>(slots_.values(index) + n * kSums) = sums;
    }
    projected_ = used;
    barrier();
  }

  DPTAB_DEVICE void horner(const T* values, const Lookup& lookup, Sloped<T> (&results)[kSums]) const {
    const T t = static_cast<T>(lookup.t);
    for (int c = 0; c < kSums; ++c) results[c] = {0, 0};
    for (int n = term_.powers - 1; n >= 0; --n) {
      const Pack<T, kSums> coefficient = pack_at<kSums>(values + n * kSums);
      for (int c = 0; c < kSums; ++c) {
        results[c] = {results[c].value * t + coefficient[c], results[c].slope * t + results[c].value};
      }
    }
    for (int c = 0; c < kSums; ++c) results[c].slope *= static_cast<T>(lookup.scale);
  }

  const DeviceTerm<T>& term_;
  Slots<T> slots_;
  int projected_ = 0;
};

}  // namespace dptab::gpu

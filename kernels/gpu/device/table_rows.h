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

  // The key's slot, or -1 if there is no room for it.
  DPTAB_DEVICE int claim(int key) const {
    int slot = key % count_;
    for (int attempt = 0; attempt < 4; ++attempt) {
      const int owner = atomicCAS(&memory().keys[slot], -1, key);
      if (owner == -1) memory().used[atomicAdd(&memory().used_count, 1)] = slot;
      if (owner == -1 || owner == key) return slot;
      slot = slot + 1 == count_ ? 0 : slot + 1;
    }
    return -1;
  }

  DPTAB_DEVICE T* values_of(int slot) const { return memory().values + slot * stride_; }

  // The slots in use, in the order in which they were claimed.
  DPTAB_DEVICE int used() const { return memory().used_count; }
  DPTAB_DEVICE int64_t key(int index) const { return memory().keys[memory().used[index]]; }
  DPTAB_DEVICE T* values(int index) const { return values_of(memory().used[index]); }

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
      const int slot = waiting ? slots_.claim(lookup.key) : -1;
      if constexpr (kSums == 1) {
        if (slot >= 0) add_powers(slots_.values_of(slot), static_cast<T>(lookup.t), weights[0]);
      } else {
        add_sorted(sort_by_slot(slot, static_cast<T>(lookup.t), weights));
      }
      waiting = waiting && slot < 0;
      if (!any_thread(waiting)) return;
      finish();
      clear();
    }
  }

  // Applies the table to the powers. A thread takes two channels, and teams of threads share the slots.
  DPTAB_DEVICE void finish() const {
    const int channels = term_.channels, half = (channels + 1) / 2;
    const int width = least(half, kThreads), teams = least(kThreads / width, 4), team = thread() / width;
    for (int first = 0; first < half; first += width) {
      const int m = first + thread() % width;
      const bool works = team < teams && m < half, has_two = m + half < channels;
      Pack<T, kSums> sums[2] = {};
      for (int index = team; works && index < slots_.used(); index += teams) {
        apply_row(index, m, has_two ? half : 0, sums);
      }
      for (int turn = 0; turn < teams; ++turn) {
        if (works && turn == team) add_to_channel(m, sums[0]);
        if (works && turn == team && has_two) add_to_channel(m + half, sums[1]);
        barrier();
      }
    }
  }

 private:
  DPTAB_DEVICE void clear() const {
    slots_.clear();
    slots_.memory().members[thread()] = 0;
    for (int i = thread(); i < TermShared<T>::kValues; i += kThreads) slots_.memory().values[i] = 0;
    barrier();
  }

  DPTAB_DEVICE void apply_row(int index, int m, int apart, Pack<T, kSums> (&sums)[2]) const {
    const int channels = term_.channels;
    const T* coefficients = term_.by_power + slots_.key(index) * term_.powers * channels + m;
    const T* values = slots_.values(index);
    for (int first = 0; first < term_.powers; first += 8) {
      DPTAB_UNROLL
      for (int n = 0; n < 8; ++n, coefficients += channels, values += kSums) {
        const Pack<T, kSums> power = pack_at<kSums>(values);
        for (int c = 0; c < kSums; ++c) {
          sums[0][c] += power[c] * coefficients[0];
          sums[1][c] += power[c] * coefficients[apart];
        }
      }
    }
  }

  DPTAB_DEVICE static void add_to_channel(int m, Pack<T, kSums> sums) {
    Pack<T, kSums>& total = pack_at<kSums>(shared_sums<T>() + m * kSums);
    for (int c = 0; c < kSums; ++c) sums[c] += total[c];
    total = sums;
  }

  DPTAB_DEVICE static T power_of(T t, int n) {
    T power = 1;
    for (int bit = 1; bit < 16; bit *= 2, t *= t) power *= (n & bit) != 0 ? t : T(1);
    return power;
  }

  // Each thread starts at another power, so that threads with the same row seldom collide.
  DPTAB_DEVICE void add_powers(T* values, T t, T weight) const {
    const int last = term_.powers - 1;
    int n = thread() & last;
    T term = weight * power_of(t, n);
    for (int step = 0; step <= last; ++step) {
      atomicAdd(values + n, term);
      n = (n + 1) & last;
      term = n == 0 ? weight : term * t;
    }
  }

  // With four sums that would be too many atomic additions, so the batch is sorted. Returns its size.
  DPTAB_DEVICE int sort_by_slot(int slot, T t, const Pack<T, kSums>& weights) const {
    TermShared<T>& memory = slots_.memory();
    int place = slot >= 0 ? atomicAdd(&memory.members[slot], 1) : 0, count = 0;
    barrier();
    for (int index = 0; index < slots_.used(); ++index) {
      if (memory.used[index] == slot) place += count;
      count += memory.members[memory.used[index]];
    }
    if (slot >= 0) {
      memory.slot[place] = slot;
      memory.t[place] = t;
      pack_at<kSums>(memory.weights + place * kSums) = weights;
    }
    barrier();
    memory.members[thread()] = 0;
    return count;
  }

  // A thread takes one power of one stretch of the batch.
  DPTAB_DEVICE void add_sorted(int count) const {
    const TermShared<T>& memory = slots_.memory();
    const int powers = term_.powers, n = thread() % powers,
              stretch = (count * powers + kThreads - 1) / kThreads;
    const int first = thread() / powers * stretch, end = least(first + stretch, count);
    Pack<T, kSums> sums{};
    for (int i = first; i < end; ++i) {
      const T power = power_of(memory.t[i], n);
      const Pack<T, kSums> weights = pack_at<kSums>(memory.weights + i * kSums);
      for (int c = 0; c < kSums; ++c) sums[c] += power * weights[c];
      if (i + 1 < end && memory.slot[i + 1] == memory.slot[i]) continue;
      for (int c = 0; c < kSums; ++c) atomicAdd(slots_.values_of(memory.slot[i]) + (n * kSums + c), sums[c]);
      sums = {};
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
      const int slot = waiting ? slots_.claim(lookup.key) : -1;
      barrier();
      project_new_rows();
      if (slot >= 0) {
        horner(slots_.values_of(slot), lookup, results);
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

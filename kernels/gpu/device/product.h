#pragma once

#include "kernels/gpu/device/block.h"

namespace dptab::gpu {

// Rows of `depth` values, `pitch` apart. Row `count - 1` stands in for all later ones.
template <class T>
struct Operand {
  const T* values;
  int pitch;
  int count;
};

// One tile of a b', in the registers of a block. Each 32 threads hold a quarter of it, laid out as NVIDIA's
// matrix unit wants; the same layout serves plain multiply-adds, whatever the width of a warp.
template <class T, class Tile>
class Product {
 public:
  static constexpr int kHeight = Tile::kRows / 16;    // rows in a thread
  static constexpr int kPairs = Tile::kColumns / 16;  // pairs of columns in a thread

  DPTAB_DEVICE static int row(int i) { return thread() / 64 * (Tile::kRows / 2) + thread() % 32 / 4 + 8 * i; }
  DPTAB_DEVICE static int column(int j) { return first_column() + thread() % 4 * 2 + 8 * j; }

  // `depth` is a whole number of lines.
  DPTAB_DEVICE Product(const Operand<T>& a, const Operand<T>& b, int depth) {
    Piece next_a[Tile::kRows / kRowsAtOnce], next_b[Tile::kColumns / kRowsAtOnce];
    fetch(a, 0, depth, next_a);
    fetch(b, 0, depth, next_b);
    for (int done = 0; done < depth; done += kDepth) {
      if (done > 0) barrier();
      stage(next_a, 0);
      stage(next_b, Tile::kRows);
      barrier();
      // These loads are in flight during the arithmetic.
      if (done + kDepth < depth) {
        fetch(a, done + kDepth, depth, next_a);
        fetch(b, done + kDepth, depth, next_b);
      }
      DPTAB_UNROLL
      for (int line = 0; line < Tile::kBytes / kLineBytes; ++line) {
        if (line == 0 || done + line * kLinePieces * kPiece < depth) add_line(line * kLinePieces);
      }
    }
  }

  Pack<T, 2> sums[kHeight][kPairs] = {};

 private:
  static constexpr int kPiece = 16 / sizeof(T);
  static constexpr int kDepth = Tile::kBytes / sizeof(T);
  static constexpr int kLinePieces = kLineBytes / 16;
  static constexpr int kRowPieces = Tile::kBytes / 16;
  static constexpr int kRowsAtOnce = kThreads / kRowPieces;
  using Piece = Pack<T, kPiece>;

  DPTAB_DEVICE static int first_column() { return thread() / 32 % 2 * (Tile::kColumns / 2); }

  // Shared memory has the rows of a, then those of b.
  DPTAB_DEVICE static Piece& staged(int row, int piece) {
    return *reinterpret_cast<Piece*>(shared_memory() + (row * Tile::kPitch + piece * 16));
  }

  template <int kCount>
  DPTAB_DEVICE static void fetch(const Operand<T>& from, int first, int depth, Piece (&pieces)[kCount]) {
    // What lies beyond `depth` is not used.
    const T* values = from.values + least(first + thread() % kRowPieces * kPiece, depth - kPiece);
    DPTAB_UNROLL
    for (int i = 0; i < kCount; ++i) {
      const int offset = least(thread() / kRowPieces + i * kRowsAtOnce, from.count - 1) * from.pitch;
      pieces[i] = pack_at<kPiece>(values + offset);
    }
  }

  template <int kCount>
  DPTAB_DEVICE static void stage(const Piece (&pieces)[kCount], int first_row) {
    DPTAB_UNROLL
    for (int i = 0; i < kCount; ++i) {
      staged(first_row + thread() / kRowPieces + i * kRowsAtOnce, thread() % kRowPieces) = pieces[i];
    }
  }

  DPTAB_DEVICE void add_line(int first_piece) {
#ifdef DPTAB_MATRIX_UNIT
    if constexpr (sizeof(T) == 8) {
      // The order of a sum's terms is free, so each lane brings neighbouring ones.
      DPTAB_UNROLL
      for (int half = 0; half < 2; ++half) add_on_matrix_unit(first_piece + thread() % 4 * 2 + half);
    } else
#endif
    {
      DPTAB_UNROLL
      for (int piece = 0; piece < kLinePieces; ++piece) add_piece(first_piece + piece);
    }
  }

  DPTAB_DEVICE void add_piece(int piece) {
    Piece a[kHeight];
    DPTAB_UNROLL
    for (int i = 0; i < kHeight; ++i) a[i] = staged(row(i), piece);
    DPTAB_UNROLL
    for (int j = 0; j < 2 * kPairs; ++j) {
      const Piece b = staged(Tile::kRows + column(j / 2) + j % 2, piece);
      DPTAB_UNROLL
      for (int k = 0; k < kPiece; ++k) {
        DPTAB_UNROLL
        for (int i = 0; i < kHeight; ++i) sums[i][j / 2][j % 2] += a[i][k] * b[k];
      }
    }
  }

#ifdef DPTAB_MATRIX_UNIT
  DPTAB_DEVICE void add_on_matrix_unit(int piece) {
    Piece a[kHeight];
    DPTAB_UNROLL
    for (int i = 0; i < kHeight; ++i) a[i] = staged(row(i), piece);
    DPTAB_UNROLL
    for (int j = 0; j < kPairs; ++j) {
      const Piece b = staged(Tile::kRows + first_column() + thread() % 32 / 4 + 8 * j, piece);
      DPTAB_UNROLL
      for (int i = 0; i < kHeight; i += 2) {
        multiply_on_matrix_unit(sums[i][j].values, sums[i + 1][j].values, a[i].values, a[i + 1].values,
                                b.values);
      }
    }
  }
#endif
};

}  // namespace dptab::gpu

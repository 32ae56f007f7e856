#pragma once

#include <mpi.h>

#include <exception>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/compile.h"

namespace dptab::style {

// The processes of one LAMMPS instance. They make every call together, except rank(), size() and root().
// Only what LAMMPS's MPI stubs offer is used.
class Ranks {
 public:
  explicit Ranks(MPI_Comm communicator);

  int rank() const { return rank_; }
  int size() const { return size_; }
  bool root() const { return rank_ == 0; }

  void broadcast(std::string& bytes, int root = 0) const;
  int64_t broadcast(int64_t value) const;
  void reduce(std::span<const double> own, std::span<double> all, MPI_Op operation) const;
  bool all(bool holds) const;
  int rank_on_node() const;
  model::Team team() const;

  // The first rank gets the others' plain values after its own.
  template <class T>
  void gather(std::vector<T>& values) const {
    int bytes = message_length(Size(values.size()) * sizeof(T));
    if (!root()) {
      MPI_Send(&bytes, 1, MPI_INT, 0, 0, communicator_);
      MPI_Send(values.data(), bytes, MPI_BYTE, 0, 0, communicator_);
      return;
    }
    for (int sender = 1; sender < size_; ++sender) {
      MPI_Recv(&bytes, 1, MPI_INT, sender, 0, communicator_, MPI_STATUS_IGNORE);
      const size_t start = values.size();
      values.resize(start + bytes / sizeof(T));
      MPI_Recv(values.data() + start, bytes, MPI_BYTE, sender, 0, communicator_, MPI_STATUS_IGNORE);
    }
  }

  // Runs work that does not communicate. If it throws anywhere, all throw the first such rank's Error.
  template <class Work>
  void agree(Work&& work) const {
    std::optional<std::string> failure;
    try {
      work();
    } catch (const std::exception& error) {
      failure = error.what();
    }
    share_failure(failure);
  }

  template <class Work>
  void on_root(Work&& work) const {
    agree([&] {
      if (root()) work();
    });
  }

 private:
  static int message_length(Size bytes);
  void share_failure(const std::optional<std::string>& failure) const;

  MPI_Comm communicator_;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace dptab::style

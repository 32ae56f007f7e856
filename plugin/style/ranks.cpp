#include "plugin/style/ranks.h"

#include <algorithm>
#include <array>
#include <vector>

namespace dptab::style {

Ranks::Ranks(MPI_Comm communicator) : communicator_(communicator) {
  MPI_Comm_rank(communicator, &rank_);
  MPI_Comm_size(communicator, &size_);
}

void Ranks::broadcast(std::string& bytes, int root) const {
  constexpr long long kPiece = 1 << 30;  // MPI counts in int
  long long size = std::ssize(bytes);
  MPI_Bcast(&size, 1, MPI_LONG_LONG, root, communicator_);
  bytes.resize(size);
  for (long long done = 0; done < size; done += kPiece) {
    MPI_Bcast(bytes.data() + done, static_cast<int>(std::min(kPiece, size - done)), MPI_CHAR, root,
              communicator_);
  }
}

int64_t Ranks::broadcast(int64_t value) const {
  long long shared = value;
  MPI_Bcast(&shared, 1, MPI_LONG_LONG, 0, communicator_);
  return shared;
}

void Ranks::reduce(std::span<const double> own, std::span<double> all, MPI_Op operation) const {
  // The stubs take no pointer to const.
  MPI_Allreduce(const_cast<double*>(own.data()), all.data(), static_cast<int>(own.size()), MPI_DOUBLE,
                operation, communicator_);
}

bool Ranks::all(bool holds) const {
  int own = holds;
  int least = 0;
  MPI_Allreduce(&own, &least, 1, MPI_INT, MPI_MIN, communicator_);
  return least != 0;
}

int Ranks::rank_on_node() const {
  std::array<char, MPI_MAX_PROCESSOR_NAME + 1> name{};
  int length = 0;
  MPI_Get_processor_name(name.data(), &length);
  auto node = static_cast<long long>(std::hash<std::string_view>{}(name.data()));
  std::vector<long long> nodes(size_);
  MPI_Allgather(&node, 1, MPI_LONG_LONG, nodes.data(), 1, MPI_LONG_LONG, communicator_);
  return static_cast<int>(std::count(nodes.begin(), nodes.begin() + rank_, node));
}

model::Team Ranks::team() const {
  return {rank_, size_, [ranks = *this](std::string& bytes, int root) { ranks.broadcast(bytes, root); }};
}

int Ranks::message_length(Size bytes) {
  require(bytes.get() <= INT32_MAX, "a rank has ", bytes.get(), " bytes to send; the limit is ", INT32_MAX);
  return static_cast<int>(bytes.get());
}

void Ranks::share_failure(const std::optional<std::string>& failure) const {
  int own = failure ? rank_ : size_;
  int first = size_;
  MPI_Allreduce(&own, &first, 1, MPI_INT, MPI_MIN, communicator_);
  if (first == size_) return;
  std::string message = failure.value_or("");
  broadcast(message, first);
  throw Error(message);
}

}  // namespace dptab::style

#include "plugin/style/model_cache.h"

#include <algorithm>
#include <list>
#include <mutex>

#include "model/formats/read.h"

namespace dptab::style {
namespace {

// The values used last, so that a loop over ever new files stays bounded.
template <class T>
class Cache {
 public:
  // Ranks that served different instances hold different entries, so `make` runs on all if any lacks one that
  // serves. `make` gets the entry that it replaces, if any.
  template <class Serves, class Make>
  std::shared_ptr<const T> get(const std::string& key, const Ranks& ranks, Serves&& serves, Make&& make) {
    std::shared_ptr<const T> value = find(key);
    if (!ranks.all(value != nullptr && serves(*value))) value = make(value.get());
    keep(key, value);
    return value;
  }

 private:
  static constexpr size_t kEntries = 16;

  std::shared_ptr<const T> find(const std::string& key) {
    const std::lock_guard lock(mutex_);
    for (const auto& [name, value] : entries_) {
      if (name == key) return value;
    }
    return nullptr;
  }

  void keep(const std::string& key, const std::shared_ptr<const T>& value) {
    const std::lock_guard lock(mutex_);
    entries_.remove_if([&](const auto& entry) { return entry.first == key; });
    entries_.emplace_front(key, value);
    if (entries_.size() > kEntries) entries_.pop_back();
  }

  std::mutex mutex_;
  std::list<std::pair<std::string, std::shared_ptr<const T>>> entries_;
};

struct Compiled {
  Matrix usual;
  std::shared_ptr<const Potential> potential;
};

// When a usual distance has shrunk to this share, many atoms are beyond the fastest recipe.
constexpr double kShrinkage = 0.92;

}  // namespace

LoadedModel load_model(const std::string& path, const Ranks& ranks) {
  static Cache<model::Model> cache;
  LoadedModel loaded;
  std::string bytes;
  ranks.on_root([&] {
    bytes = model::read_file(path);
    loaded.fingerprint = concat(bytes.size(), ' ', std::hash<std::string>{}(bytes));
  });
  ranks.broadcast(loaded.fingerprint);
  loaded.model = cache.get(
      loaded.fingerprint, ranks, [](const model::Model&) { return true; },
      [&](const model::Model* /*earlier*/) {
        ranks.broadcast(bytes);
        std::shared_ptr<const model::Model> model;
        ranks.agree([&] { model = std::make_shared<model::Model>(model::read_model(bytes, path)); });
        return model;
      });
  return loaded;
}

std::shared_ptr<const Potential> load_potential(const LoadedModel& loaded, const std::vector<int>& types,
                                                Precision precision, const Matrix& usual, bool is_long,
                                                const Ranks& ranks) {
  static Cache<Compiled> cache;
  std::string key = concat(loaded.fingerprint, ' ', static_cast<int>(precision));
  for (const int type : types) key += concat(' ', type);
  const auto serves = [&](const Compiled& compiled) {
    return !is_long || std::ranges::equal(usual.values, compiled.usual.values,
                                          [](double now, double then) { return now >= kShrinkage * then; });
  };
  const auto make = [&](const Compiled* earlier) {
    // Distances only fall, so that a loop over structures soon settles on one potential.
    Matrix least = usual;
    if (earlier != nullptr)
      std::ranges::transform(usual.values, earlier->usual.values, least.values.begin(), std::ranges::min);
    return std::make_shared<Compiled>(
        Compiled{least, model::compile(*loaded.model, types, precision, least, ranks.team())});
  };
  return cache.get(key, ranks, serves, make)->potential;
}

}  // namespace dptab::style

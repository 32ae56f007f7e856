#include <algorithm>
#include <bit>
#include <climits>
#include <cstring>

#include "kernels/size.h"
#include "model/formats/containers/parsers.h"

namespace dptab::model {
namespace {

static_assert(std::endian::native == std::endian::little);

// The part of protocol 2 that PyTorch's C++ pickler writes.
enum class Opcode : unsigned char {
  mark = '(',
  empty_tuple = ')',
  stop = '.',
  real = 'G',
  int32 = 'J',
  uint8 = 'K',
  uint16 = 'M',
  none = 'N',
  persistent_id = 'Q',
  reduce = 'R',
  text = 'X',
  empty_list = ']',
  build = 'b',
  global = 'c',
  appends = 'e',
  get = 'h',
  long_get = 'j',
  put = 'q',
  long_put = 'r',
  tuple = 't',
  set_items = 'u',
  empty_dict = '}',
  protocol = 0x80,
  new_object = 0x81,
  tuple1 = 0x85,
  tuple2 = 0x86,
  tuple3 = 0x87,
  yes = 0x88,
  no = 0x89,
  long_int = 0x8a,
};

void require_sound(bool holds, std::string_view fault) {
  require(holds, "data.pkl is malformed: ", fault, ". The file is damaged");
}

// The values of a tensor that starts at `offset` in its storage, in row-major order.
template <class Element>
std::vector<double> gather(std::string_view storage, int64_t offset, const std::vector<int64_t>& shape,
                           const std::vector<int64_t>& strides) {
  Size count = 1;
  for (const int64_t extent : shape) count = count * extent;
  if (count.get() == 0) return {};
  Size last = offset;
  for (size_t axis = 0; axis < shape.size(); ++axis) last = last + Size(shape[axis] - 1) * strides[axis];
  const auto stored = static_cast<int64_t>(storage.size() / sizeof(Element));
  require_sound(last.get() < stored && count.get() <= stored, "a tensor is larger than its storage");

  std::vector<double> values(count.get());
  std::vector<int64_t> index(shape.size());
  for (double& value : values) {
    Element element;
    std::memcpy(&element, storage.data() + offset * sizeof(Element), sizeof(Element));
    value = static_cast<double>(element);
    for (size_t axis = shape.size(); axis-- > 0;) {
      offset += strides[axis];
      if (++index[axis] < shape[axis]) break;
      offset -= strides[axis] * shape[axis];
      index[axis] = 0;
    }
  }
  return values;
}

std::vector<int64_t> extents(const Field& tuple) {
  std::vector<int64_t> result;
  for (const Field& item : tuple.items()) result.push_back(item.integer(0, INT_MAX));
  require_sound(result.size() <= 8, "a tensor has more than 8 axes");
  return result;
}

class Unpickler {
 public:
  Unpickler(std::string_view bytes, const ReadStorage& read_storage)
      : rest_(bytes), read_storage_(read_storage), source_bytes_(std::ssize(bytes)) {}

  Tree run() {
    for (auto opcode = take<Opcode>(); opcode != Opcode::stop; opcode = take<Opcode>()) step(opcode);
    top().require_in_proportion(source_bytes_);
    return top();
  }

 private:
  std::string_view take(size_t count) {
    require_sound(count <= rest_.size(), "it ends early");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }
  template <class Value>
  Value take() {
    Value value;
    const std::string_view bytes = take(sizeof(Value));
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }
  std::string take_line() {
    const std::string_view line = take(rest_.find('\n'));
    take(1);
    return std::string(line);
  }
  double take_long_int() {
    const std::string_view digits = take(take<uint8_t>());
    double value = !digits.empty() && (digits.back() & 0x80) != 0 ? -1 : 0;
    for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit)
      value = value * 256 + static_cast<uint8_t>(*digit);
    return value;
  }

  template <class Value>
  void push(Value value) {
    stack_.emplace_back(std::move(value));
  }
  Tree& top() {
    require_sound(!stack_.empty(), "its stack is empty");
    return stack_.back();
  }
  Tree::List pop(size_t count) {
    require_sound(count <= stack_.size(), "its stack is too short");
    Tree::List items(stack_.end() - static_cast<int64_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }
  Tree::List pop_to_mark() {
    require_sound(!marks_.empty(), "a mark is missing");
    const size_t mark = marks_.back();
    marks_.pop_back();
    return pop(stack_.size() - mark);
  }
  void recall(uint32_t key) {
    require_sound(memo_.contains(key), "it refers to an object that it has not stored");
    push(memo_[key]);
  }

  void set_items() {
    const Tree::List items = pop_to_mark();
    for (size_t i = 0; i + 1 < items.size(); i += 2) {
      const Field key(items[i], "a key in data.pkl");
      require_sound(items[i].text() == nullptr || key.text().size() <= 1024, "a key is too long");
      top().set(items[i].text() != nullptr ? key.text() : concat(key.number()), items[i + 1]);
    }
  }

  void build() {
    const Tree::List parts = pop(2);
    push(parts[1].entries() != nullptr ? parts[1] : Tree::map());
    top().set("@class", parts[0]);
  }

  void reduce() {
    const Tree::List parts = pop(2);
    const Field function(parts[0], "a function in data.pkl");
    const Tree::List* given = parts[1].items();
    require_sound(given != nullptr && given->size() <= 8, "a call has no short tuple of arguments");
    const std::vector<Field> arguments = Field(parts[1], "an argument in data.pkl ").items();
    if (function.is("_rebuild_tensor_v2")) return push(tensor(arguments));
    // These only give a list or a map its static type.
    const bool tags = function.is("restore_type_tag") || function.text().starts_with("build_");
    push(tags && !given->empty() ? given->front() : Tree::map());
  }

  // Its arguments are (("storage", class, key, device, count), offset, shape, strides, ...).
  Array tensor(const std::vector<Field>& arguments) {
    require_sound(arguments.size() >= 4, "a tensor lacks arguments");
    const std::vector<Field> id = arguments[0].items();
    require_sound(id.size() == 5, "a tensor names no storage");
    const auto [storage, is_new] = storages_.try_emplace(id[2].text());
    if (is_new) {
      storage->second = read_storage_(storage->first);
      source_bytes_ += std::ssize(storage->second);
    }

    const std::string& type = id[1].text();
    const auto read = type == "DoubleStorage"  ? gather<double>
                      : type == "FloatStorage" ? gather<float>
                      : type == "LongStorage"  ? gather<int64_t>
                      : type == "IntStorage"   ? gather<int32_t>
                      : type == "BoolStorage"  ? gather<uint8_t>
                                               : nullptr;
    require(read != nullptr, "a tensor is a ", excerpt(type),
            "; only float32 and float64 models are supported");
    const std::vector<int64_t> shape = extents(arguments[2]);
    const std::vector<int64_t> strides = extents(arguments[3]);
    require_sound(shape.size() == strides.size(), "a tensor has not one stride for each axis");
    Array array{shape, read(storage->second, arguments[1].integer(0, INT_MAX), shape, strides),
                type == "FloatStorage"};
    values_ += std::ssize(array.values);
    require_sound(values_ <= 4 * source_bytes_, "its tensors repeat their storages many times over");
    return array;
  }

  void step(Opcode opcode) {
    switch (opcode) {
      case Opcode::protocol:
        return require_sound(take<uint8_t>() == 2, "its protocol is not version 2");
      case Opcode::none:
        return push(Tree());
      case Opcode::yes:
      case Opcode::no:
        return push(opcode == Opcode::yes);
      case Opcode::uint8:
        return push<double>(take<uint8_t>());
      case Opcode::uint16:
        return push<double>(take<uint16_t>());
      case Opcode::int32:
        return push<double>(take<int32_t>());
      case Opcode::long_int:
        return push(take_long_int());
      case Opcode::real:
        return push(std::bit_cast<double>(__builtin_bswap64(take<uint64_t>())));
      case Opcode::text:
        return push(std::string(take(take<uint32_t>())));
      case Opcode::global:
        take_line();  // the module, which TorchScript mangles
        return push(take_line());
      case Opcode::empty_list:
      case Opcode::empty_tuple:
        return push(Tree::list());
      case Opcode::empty_dict:
        return push(Tree::map());
      case Opcode::mark:
        return marks_.push_back(stack_.size());
      case Opcode::tuple:
        return push(Tree::list(pop_to_mark()));
      case Opcode::tuple1:
      case Opcode::tuple2:
      case Opcode::tuple3:
        return push(Tree::list(pop(1 + static_cast<size_t>(opcode) - static_cast<size_t>(Opcode::tuple1))));
      case Opcode::appends:
        for (Tree& item : pop_to_mark()) top().append(std::move(item));
        return;
      case Opcode::set_items:
        return set_items();
      case Opcode::put:
      case Opcode::long_put:
        memo_[opcode == Opcode::put ? take<uint8_t>() : take<uint32_t>()] = top();
        return;
      case Opcode::get:
      case Opcode::long_get:
        return recall(opcode == Opcode::get ? take<uint8_t>() : take<uint32_t>());
      case Opcode::new_object:
        pop(1);  // the class's name stands for the object until it is built
        return;
      case Opcode::build:
        return build();
      case Opcode::persistent_id:
        return;  // the id stands for the storage
      case Opcode::reduce:
        return reduce();
      default:
        require_sound(false, concat("opcode ", static_cast<int>(opcode), " is unknown"));
    }
  }

  std::string_view rest_;
  const ReadStorage& read_storage_;
  int64_t source_bytes_;
  Tree::List stack_;
  std::vector<size_t> marks_;
  std::map<uint32_t, Tree> memo_;
  std::map<std::string, std::string> storages_;
  int64_t values_ = 0;
};

}  // namespace

Tree parse_pickle(std::string_view bytes, const ReadStorage& read_storage) {
  return Unpickler(bytes, read_storage).run();
}

}  // namespace dptab::model

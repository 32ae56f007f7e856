#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include "model/formats/containers/builder.h"
#include "model/formats/containers/parsers.h"

namespace dptab::model {
namespace {

struct Handler : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Handler> {
  TreeBuilder& builder;
  const Tree::Map& arrays;

  bool Null() { return add(Tree()); }
  bool Bool(bool flag) { return add(Tree(flag)); }
  bool RawNumber(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    const auto number = parse_number({text, length});
    return number && add(Tree(*number));
  }
  bool String(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    const auto array = arrays.find(std::string_view(text, length));
    return add(array != arrays.end() ? array->second : Tree(std::string(text, length)));
  }
  bool StartObject() { return open(Tree::map()); }
  bool StartArray() { return open(Tree::list()); }
  bool EndObject(rapidjson::SizeType /*count*/) { return close(); }
  bool EndArray(rapidjson::SizeType /*count*/) { return close(); }

  bool add(Tree item) {
    builder.add(std::move(item));
    return true;
  }
  bool open(Tree container) {
    builder.open(std::move(container));
    return true;
  }
  bool close() {
    builder.close();
    return true;
  }
};

}  // namespace

Tree parse_json(std::string text, const Tree::Map& arrays, int64_t array_bytes) {
  TreeBuilder builder(std::ssize(text) + array_bytes);
  Handler handler{{}, builder, arrays};
  rapidjson::InsituStringStream stream(text.data());
  // Python writes NaN and Infinity. Numbers go to parse_number, which rounds correctly and is faster.
  constexpr unsigned kFlags =
      rapidjson::kParseInsituFlag | rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseNanAndInfFlag;
  const rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(stream, handler);
  require(!result.IsError(), "its JSON is malformed at byte ", result.Offset(), ": ",
          rapidjson::GetParseError_En(result.Code()), " The file is damaged");
  return builder.root();
}

}  // namespace dptab::model

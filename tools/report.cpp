#include "tools/report.h"

#include <rapidjson/ostreamwrapper.h>
#include <rapidjson/prettywriter.h>
#include <rapidjson/stringbuffer.h>

#include <algorithm>
#include <cmath>
#include <iomanip>

namespace dptab::tools {
namespace {

std::string spaced(std::string key) {
  std::replace(key.begin(), key.end(), '_', ' ');
  return key;
}

struct Text {
  std::string operator()(std::monostate) const { return "-"; }
  std::string operator()(bool yes) const { return yes ? "yes" : "no"; }
  std::string operator()(double number) const { return concat(std::setprecision(4), number); }
  std::string operator()(const auto& other) const { return concat(other); }
  template <class T>
  std::string operator()(const std::vector<T>& list) const {
    std::string text = list.empty() ? "-" : "";
    for (const T& item : list) text += concat(text.empty() ? "" : " ", item);
    return text;
  }
};

// Columns as wide as their widest cell.
void print_cells(const std::vector<std::vector<std::string>>& lines, std::ostream& out) {
  std::vector<size_t> widths(lines.front().size());
  for (const auto& line : lines) {
    for (size_t i = 0; i < line.size(); ++i) widths[i] = std::max(widths[i], line[i].size());
  }
  for (const auto& line : lines) {
    std::string text;
    for (size_t i = 0; i < line.size(); ++i)
      text += "  " + line[i] + std::string(widths[i] - line[i].size(), ' ');
    text.erase(text.find_last_not_of(' ') + 1);
    if (!text.empty()) out << text << '\n';
  }
}

void print_rows(const Rows& table, std::ostream& out) {
  std::vector<std::vector<std::string>> lines(2);
  for (const Field& field : table.rows.front()) {
    lines[0].push_back(spaced(field.key));
    lines[1].push_back(field.unit);
  }
  if (lines[0].size() == 1) lines.clear();
  for (const Row& row : table.rows) {
    auto& line = lines.emplace_back();
    for (const Field& field : row) line.push_back(std::visit(Text{}, field.value));
  }
  out << '\n' << spaced(table.key) << ":\n";
  print_cells(lines, out);
}

// File names and names in files may be any bytes, but JSON must be UTF-8.
std::string as_utf8(std::string text) {
  const std::string padded = text + std::string(4, '\0');  // a broken sequence is read to its full length
  rapidjson::StringStream in(padded.c_str());
  rapidjson::StringBuffer copy;
  while (in.Tell() < text.size()) {
    if (rapidjson::UTF8<>::Validate(in, copy)) continue;
    std::replace_if(
        text.begin(), text.end(), [](unsigned char c) { return c > 127; }, '?');
    break;
  }
  return text;
}

class Json {
 public:
  explicit Json(std::ostream& out) : stream_(out), writer_(stream_) { writer_.SetIndent(' ', 2); }

  void operator()(std::monostate) { writer_.Null(); }
  void operator()(bool yes) { writer_.Bool(yes); }
  void operator()(int number) { writer_.Int(number); }
  void operator()(int64_t number) { writer_.Int64(number); }
  void operator()(double number) { std::isfinite(number) ? writer_.Double(number) : writer_.Null(); }
  void operator()(const std::string& text) { writer_.String(as_utf8(text).c_str(), text.size()); }
  void operator()(const Field& field) {
    writer_.Key(field.key.c_str());
    std::visit(*this, field.value);
  }
  void operator()(const Rows& table) {
    writer_.Key(table.key.c_str());
    (*this)(table.rows);
  }
  void operator()(const Report::value_type& entry) { std::visit(*this, entry); }
  void operator()(const Row& row) { object(row); }

  template <class T>
  void operator()(const std::vector<T>& list) {
    writer_.StartArray();
    for (const T& item : list) (*this)(item);
    writer_.EndArray();
  }
  void object(const auto& members) {
    writer_.StartObject();
    for (const auto& member : members) (*this)(member);
    writer_.EndObject();
  }

 private:
  rapidjson::OStreamWrapper stream_;
  rapidjson::PrettyWriter<rapidjson::OStreamWrapper> writer_;
};

}  // namespace

Value known_if(bool known, const Value& value) {
  if (known) return value;
  return {};
}

void print_text(const Report& report, std::ostream& out) {
  bool after_rows = false;
  for (const auto& entry : report) {
    if (const Field* field = std::get_if<Field>(&entry)) {
      const bool has_unit = !field->unit.empty() && field->value.index() != 0;
      out << (after_rows ? "\n" : "") << std::left << std::setw(20) << spaced(field->key) + ":"
          << std::visit(Text{}, field->value) << (has_unit ? " " + field->unit : "") << '\n';
      after_rows = false;
    } else if (!std::get<Rows>(entry).rows.empty()) {
      print_rows(std::get<Rows>(entry), out);
      after_rows = true;
    }
  }
}

void print_json(const Report& report, std::ostream& out) {
  Json(out).object(report);
  out << '\n';
}

}  // namespace dptab::tools

#include "plugin/style/keywords.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iterator>
#include <map>
#include <sstream>
#include <utility>

namespace dptab::style {
namespace {

// A keyword with the words up to the next one.
class Clause {
 public:
  Clause(const std::string& keyword, std::span<const std::string> words) : keyword_(keyword), words_(words) {}

  const std::string& keyword() const { return keyword_; }
  bool has_more() const { return !words_.empty(); }

  const std::string& word(const char* expected) {
    require(has_more(), keyword_, " needs ", expected);
    const std::string& first = words_.front();
    words_ = words_.subspan(1);
    return first;
  }

  double number() {
    const std::string& text = word("a number");
    const char* end = text.data() + text.size();
    double value = 0;
    const auto [stop, error] = std::from_chars(text.data() + text.starts_with('+'), end, value);
    require(error == std::errc() && stop == end && std::isfinite(value), "'", text, "' after ", keyword_,
            " is not a finite number, and is an unknown keyword");
    return value;
  }

  double at_least(double least) {
    const double value = number();
    require(value >= least, keyword_, " must be ", least, " or more, found ", value);
    return value;
  }

  int whole_number(int least) {
    const double value = at_least(least);
    require(value == std::floor(value) && value <= INT32_MAX, keyword_, " must be a whole number up to ",
            INT32_MAX, ", found ", value);
    return static_cast<int>(value);
  }

  template <class T>
  T choice(std::initializer_list<std::pair<const char*, T>> choices) {
    std::vector<std::string> names;
    for (const auto& entry : choices) names.emplace_back(entry.first);
    const std::string expected = "one of " + join(names, ", ");
    const std::string& given = word(expected.c_str());
    for (const auto& [name, value] : choices) {
      if (given == name) return value;
    }
    fail(keyword_, " must be ", expected, ", found '", given, "'");
  }

 private:
  const std::string& keyword_;
  std::span<const std::string> words_;
};

void read_source(Clause& clause, ParameterSource::Kind kind, ParameterSource& source) {
  require(source.kind == ParameterSource::none || source.keyword == clause.keyword(), source.keyword, " and ",
          clause.keyword(), " set the same parameters; give only one of them");
  source = {kind, clause.keyword()};
  if (kind == ParameterSource::values) {
    while (clause.has_more()) source.numbers.push_back(clause.number());
    return;
  }
  source.id = clause.word(kind == ParameterSource::compute ? "the ID of a compute" : "the ID of a fix");
  if (kind == ParameterSource::fix && clause.has_more()) source.first_index = clause.whole_number(1);
}

template <ParameterSource Settings::*target, ParameterSource::Kind kind>
void source_reader(Clause& clause, Settings& settings) {
  read_source(clause, kind, settings.*target);
}

void read_spin_keyword(Clause& clause, Settings&) {
  require(!clause.has_more(), clause.keyword(), " takes no values here: spin models are not supported");
}

using Reader = void (*)(Clause&, Settings&);

const std::map<std::string, Reader>& readers() {
  using Source = ParameterSource;
  static const std::map<std::string, Reader> table = {
      {"out_freq", [](Clause& c, Settings& s) { s.deviation.period = c.whole_number(0); }},
      {"out_file", [](Clause& c, Settings& s) { s.deviation.file = c.word("a file name"); }},
      {"atomic", [](Clause&, Settings& s) { s.deviation.atomic = true; }},
      {"relative", [](Clause& c, Settings& s) { s.deviation.force_level = c.at_least(0); }},
      {"relative_v", [](Clause& c, Settings& s) { s.deviation.virial_level = c.at_least(0); }},
      {"fparam", source_reader<&Settings::frame_parameters, Source::values>},
      {"fparam_from_compute", source_reader<&Settings::frame_parameters, Source::compute>},
      {"fparam_from_fix", source_reader<&Settings::frame_parameters, Source::fix>},
      {"aparam", source_reader<&Settings::atom_parameters, Source::values>},
      {"aparam_from_compute", source_reader<&Settings::atom_parameters, Source::compute>},
      {"ttm", source_reader<&Settings::atom_parameters, Source::ttm>},
      {"precision",
       [](Clause& c, Settings& s) {
         s.precision = c.choice<std::optional<Precision>>(
             {{"auto", std::nullopt}, {"double", Precision::full}, {"mixed", Precision::mixed}});
       }},
      {"device",
       [](Clause& c, Settings& s) {
         s.device =
             c.choice<Device>({{"auto", Device::automatic}, {"cpu", Device::cpu}, {"gpu", Device::gpu}});
       }},
      {"overflow",
       [](Clause& c, Settings& s) {
         s.overflow_is_error = c.choice<bool>({{"warn", false}, {"error", true}});
       }},
      {"charge_spin", read_spin_keyword},
      {"virtual_len", read_spin_keyword},
      {"spin_norm", read_spin_keyword},
  };
  return table;
}

size_t words_before_keyword(std::span<const std::string> words) {
  const auto is_keyword = [](const std::string& word) { return readers().contains(word); };
  return std::find_if(words.begin(), words.end(), is_keyword) - words.begin();
}

[[noreturn]] void refuse_keyword(const std::string& word) {
  std::vector<std::string> known;
  for (const auto& [name, reader] : readers()) {
    if (reader != read_spin_keyword) known.push_back(name);
  }
  fail("unknown keyword '", word, "'; the keywords are ", join(known, ", "));
}

void read_keywords(std::span<const std::string> words, Settings& settings) {
  while (!words.empty()) {
    const auto reader = readers().find(words.front());
    if (reader == readers().end()) refuse_keyword(words.front());
    const size_t count = words_before_keyword(words.subspan(1));
    Clause clause(words.front(), words.subspan(1, count));
    reader->second(clause, settings);
    if (clause.has_more()) refuse_keyword(clause.word(""));
    words = words.subspan(1 + count);
  }
}

}  // namespace

Settings parse_settings(std::span<const std::string> words, const std::string& defaults) {
  Settings settings;
  std::istringstream text(defaults);
  const std::vector<std::string> default_words{std::istream_iterator<std::string>(text), {}};
  within("DPTAB_OPTIONS", [&] { read_keywords(default_words, settings); });
  settings.defaults = join(default_words);

  const size_t models = words_before_keyword(words);
  require(models > 0, "pair_style needs at least one model file before the keywords");
  settings.models.assign(words.begin(), words.begin() + models);

  // A source in the script replaces a default one, rather than conflict with it.
  const ParameterSource frame_default = std::exchange(settings.frame_parameters, {});
  const ParameterSource atom_default = std::exchange(settings.atom_parameters, {});
  read_keywords(words.subspan(models), settings);
  if (settings.frame_parameters.kind == ParameterSource::none) settings.frame_parameters = frame_default;
  if (settings.atom_parameters.kind == ParameterSource::none) settings.atom_parameters = atom_default;
  return settings;
}

std::string join(std::span<const std::string> words, const std::string& separator) {
  std::string text;
  for (const std::string& word : words) text += (&word == words.data() ? "" : separator) + word;
  return text;
}

}  // namespace dptab::style

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <sstream>

#include "model/formats/containers/builder.h"
#include "model/formats/containers/parsers.h"

namespace dptab::model {
namespace {

constexpr std::string_view kRunTag = "!dptab-run";

// yaml-cpp takes 5 s over a million weights. They stand one to a line, as "- 0.123", so each run of such
// lines at one indentation is read here, and becomes one tagged item. The text keeps its line numbers.
struct Abridged {
  std::string text;
  std::vector<std::vector<double>> runs;
};

Abridged abridge(std::string_view rest) {
  Abridged result;
  size_t run_indent = std::string_view::npos;
  while (!rest.empty()) {
    const std::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
    rest.remove_prefix(line.size());
    const size_t indent = std::min(line.find_first_not_of(' '), line.size());
    std::string_view item = line.substr(indent);
    item = item.substr(0, item.find_last_not_of(" \r\n") + 1);
    const std::optional<double> number = item.starts_with("- ") ? parse_number(item.substr(2)) : std::nullopt;
    if (!number) {
      run_indent = std::string_view::npos;
      result.text += line;
      continue;
    }
    if (indent != run_indent) {
      run_indent = indent;
      result.text.append(indent, ' ')
          .append("- ")
          .append(kRunTag)
          .append(" " + std::to_string(result.runs.size()));
      result.runs.emplace_back();
    }
    result.runs.back().push_back(*number);
    result.text += '\n';
  }
  return result;
}

Tree scalar(const std::string& tag, const std::string& text) {
  const bool in_quotes = tag == "!" || tag.ends_with(":str");
  if (in_quotes) return Tree(text);
  if (const auto number = parse_number(text)) return Tree(*number);
  if (text == "true" || text == "True" || text == "TRUE") return Tree(true);
  if (text == "false" || text == "False" || text == "FALSE") return Tree(false);
  return tag.ends_with(":null") ? Tree() : Tree(text);
}

// yaml-cpp's own node tree takes some hundred bytes for each number, so this one is built from its events.
class Handler : public YAML::EventHandler {
 public:
  Handler(int64_t bytes, const Abridged& source) : builder_(bytes), source_(source) {}

  const Tree& root() const { return builder_.root(); }
  int line() const { return line_ + 1; }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { add(mark, anchor, Tree()); }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    if (tag != kRunTag) return add(mark, anchor, scalar(tag, text));
    line_ = mark.line;
    const int run = Field(Tree(text), "a list's item").integer(0, static_cast<int>(source_.runs.size()) - 1);
    for (const double number : source_.runs[run]) builder_.add(Tree(number));
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    require(anchored_.contains(anchor), "an alias refers to a list or map that holds it");
    add(mark, YAML::NullAnchor, anchored_[anchor]);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(mark, anchor, Tree::list());
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(mark, anchor, Tree::map());
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  void add(const YAML::Mark& mark, YAML::anchor_t anchor, Tree item) {
    line_ = mark.line;
    remember(anchor, item);
    builder_.add(std::move(item));
  }
  void open(const YAML::Mark& mark, YAML::anchor_t anchor, Tree container) {
    line_ = mark.line;
    builder_.open(std::move(container));
    open_anchors_.push_back(anchor);
  }
  void close() {
    remember(open_anchors_.back(), builder_.close());
    open_anchors_.pop_back();
  }
  void remember(YAML::anchor_t anchor, const Tree& item) {
    if (anchor != YAML::NullAnchor) anchored_[anchor] = item;
  }

  TreeBuilder builder_;
  const Abridged& source_;
  std::vector<YAML::anchor_t> open_anchors_;
  std::map<YAML::anchor_t, Tree> anchored_;
  int line_ = 0;
};

}  // namespace

Tree parse_yaml(std::string_view bytes) {
  const Abridged source = abridge(bytes);
  Handler handler(std::ssize(bytes), source);
  std::istringstream stream(source.text);
  try {
    YAML::Parser(stream).HandleNextDocument(handler);
  } catch (const YAML::Exception& error) {
    fail("line ", error.mark.line + 1, ": malformed YAML (", excerpt(error.msg),
         "). The file is damaged, or is not a model");
  } catch (const Error& error) {
    fail("line ", handler.line(), ": ", error.what());
  }
  return handler.root();
}

}  // namespace dptab::model

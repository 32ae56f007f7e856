#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <sstream>

#include "model/formats/containers/builder.h"
#include "model/formats/containers/parsers.h"

namespace dptab::model {
namespace {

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
  explicit Handler(int64_t bytes) : builder_(bytes) {}

  const Tree& root() const { return builder_.root(); }
  int line() const { return line_ + 1; }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { add(mark, anchor, Tree()); }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    add(mark, anchor, scalar(tag, text));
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
  std::vector<YAML::anchor_t> open_anchors_;
  std::map<YAML::anchor_t, Tree> anchored_;
  int line_ = 0;
};

}  // namespace

Tree parse_yaml(std::string_view bytes) {
  Handler handler(std::ssize(bytes));
  std::istringstream stream{std::string(bytes)};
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

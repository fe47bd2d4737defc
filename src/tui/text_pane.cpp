#include "base/text.hpp"
#include "base/unicode.hpp"
#include "tui/panes.hpp"

namespace kprof::tui {
namespace {

/// Breaks at a space where there is one, and keeps every other character.
std::vector<std::string> break_lines(const std::string& paragraph, size_t columns) {
    std::vector<std::string> lines(1);
    size_t width = 0;
    for (const char32_t code : code_points(printable(paragraph))) {
        const std::string character = to_utf8(code);
        if (width + display_width(character) > columns) {
            std::string& full = lines.back();
            const size_t space = code == ' ' ? std::string::npos : full.rfind(' ');
            std::string rest = space != std::string::npos ? full.substr(space + 1) : "";
            full.resize(std::min(space, full.size()));
            width = display_width(lines.emplace_back(std::move(rest)));
            if (code == ' ') continue;
        }
        lines.back() += character;
        width += display_width(character);
    }
    return lines;
}

class TextPane : public Pane {
public:
    explicit TextPane(std::vector<Phrase> paragraphs) : paragraphs_(std::move(paragraphs)) {}

    void draw(Terminal& terminal, const Area& area) override {
        const std::vector<Phrase> lines = lines_for(area);
        top_.line = std::min(top_.line, lines.size() - std::min(lines.size(), area.rows));
        for (size_t row = 0; row < area.rows && top_.line + row < lines.size(); ++row)
            terminal.put(area.top + row, 0, lines[top_.line + row].text, {lines[top_.line + row].ink});
        has_more_ = top_.line + area.rows < lines.size();
    }

    Effect handle(const Key& key, const Area& area) override {
        return move_cursor(top_, key, lines_for(area).size(), area.rows) ? Effect::move : Effect::ignored;
    }

    [[nodiscard]] std::string hints() const override { return has_more_ ? "↓ for more" : ""; }

private:
    [[nodiscard]] std::vector<Phrase> lines_for(const Area& area) const {
        std::vector<Phrase> lines;
        for (const Phrase& paragraph : paragraphs_) {
            for (std::string& line : break_lines(paragraph.text, area.columns))
                lines.push_back({std::move(line), paragraph.ink});
        }
        return lines;
    }

    std::vector<Phrase> paragraphs_;
    Cursor top_;
    bool has_more_ = false;
};

}  // namespace

std::unique_ptr<Pane> make_text_pane(std::vector<Phrase> paragraphs) {
    return std::make_unique<TextPane>(std::move(paragraphs));
}

}  // namespace kprof::tui

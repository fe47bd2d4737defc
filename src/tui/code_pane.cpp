#include "base/text.hpp"
#include "base/unicode.hpp"
#include "render/listing.hpp"
#include "tui/panes.hpp"

namespace kprof::tui {
namespace {

constexpr size_t longest_name = 48;

class CodePane : public Pane {
public:
    CodePane(Scene& scene, Place& place, Source& source, Diagnostics& warnings)
        : place_(place), cursor_(place.cursor()) {
        const analysis::Selection& selection = scene.selection();
        const std::optional<FunctionId> id = scene.find_function(place.annotated);
        if (!id) fail("that function has no samples {}", scene.is_comparison() ? "on the new side" : "now");
        const bool is_python = selection.names.image(*id).kind == ImageKind::python;
        const analysis::AnnotationRequest request{.symbol = symbol_for(selection.names, *id),
                                                  .source = is_python || place.code != Place::Code::instructions,
                                                  .instructions = !is_python && place.code != Place::Code::source,
                                                  .only = id};
        symbolize::Sources sources(selection.profile(), source.loaded().files(), source.lines(), source.source_map);
        const auto functions =
            analysis::annotate(selection, request, {source.loaded().files(), source.lines(), sources}, warnings);
        warnings.add(source.loaded().files().finder().doubts());
        const analysis::Annotation& function = functions.front();
        if (!request.instructions && (function.files.empty() || function.files.rbegin()->first.empty()) && !is_python)
            fail("there are no source lines with samples");
        (request.instructions ? render::add_instructions : render::add_function_source)(
            listing_, {selection, request, functions, sources}, function, false);
        name_ = clip(printable(function.symbol), longest_name);
        title_ = (scene.is_comparison() ? "New side: " : "") + render::describe_annotation(function, selection);
        whole_ = function.total.weight;
        if (function.total.samples == 0)
            warnings.add("no sample was taken in its own code", "hide a callee to see the line that calls it");

        for (size_t line = 0; line < listing_.lines.size(); ++line) {
            if (listing_.lines[line].cost.total.samples > 0) hottest_.push_back(line);
        }
        std::stable_sort(hottest_.begin(), hottest_.end(), [this](size_t a, size_t b) {
            return listing_.lines[a].cost.total.size() > listing_.lines[b].cost.total.size();
        });
        if (!std::exchange(cursor_.is_held, true) && !hottest_.empty()) jump_to(hottest_.front());
        cursor_.line = std::min(cursor_.line, std::max<size_t>(listing_.lines.size(), 1) - 1);
    }

    void draw(Terminal& terminal, const Area& area) override {
        const size_t shown = area.rows - 1;
        if (std::exchange(wants_middle_, false)) cursor_.first_shown = cursor_.line - std::min(cursor_.line, shown / 2);
        keep_in_sight(cursor_, listing_.lines.size(), shown);
        terminal.put(area.top, 0, title_, {Ink::bold});
        for (size_t position = cursor_.first_shown;
             position < std::min(listing_.lines.size(), cursor_.first_shown + shown); ++position) {
            const render::Listing::Line& line = listing_.lines[position];
            const Ink heat = render::ink_for_share(line.percent_of(whole_));
            const std::u32string content = code_points(printable(line.content));
            std::string text = line.margin(whole_);
            for (size_t i = place_.code_shift; i < std::min(content.size(), place_.code_shift + 2 * area.columns); ++i)
                text += to_utf8(content[i]);
            terminal.fill(area.top + 1 + position - cursor_.first_shown, 0, text,
                          {heat != Ink::plain ? heat : line.ink, position == cursor_.line,
                           is_match(position) ? Fill::match : Fill::none},
                          area.columns);
        }
    }

    Effect handle(const Key& key, const Area& area) override {
        constexpr size_t stride = 16;
        const char32_t motion = key.motion();
        if (motion == 'n' || motion == 'N') {
            place_.search.empty() ? next_hot(motion == 'n') : next_match(motion == 'n');
        } else if (motion == Key::left || motion == Key::right) {
            place_.code_shift = motion == Key::right ? place_.code_shift + stride
                                                     : place_.code_shift - std::min(place_.code_shift, stride);
        } else if (motion == Key::press) {
            if (const size_t line = cursor_.first_shown + key.row - area.top - 1;
                key.row > area.top && line < listing_.lines.size())
                cursor_.line = line;
        } else if (!move_cursor(cursor_, key, listing_.lines.size(), area.rows - 1)) {
            return Effect::ignored;
        }
        return Effect::move;
    }

    [[nodiscard]] std::string whereabouts() const override { return name_; }

    [[nodiscard]] std::string hints() const override {
        if (!place_.search.empty()) return "n next match  N previous  Esc ends the search";
        const size_t rank = rank_of_cursor();
        return fmt::format("{}n next hot line  s source or instructions",
                           rank < hottest_.size() ? fmt::format("Hot line {} of {}  ", rank + 1, hottest_.size()) : "");
    }

private:
    [[nodiscard]] size_t rank_of_cursor() const {
        return static_cast<size_t>(std::find(hottest_.begin(), hottest_.end(), cursor_.line) - hottest_.begin());
    }
    [[nodiscard]] bool is_match(size_t line) const {
        return !place_.search.empty() && has_text(listing_.lines[line].content, lower_case(place_.search));
    }

    void jump_to(size_t line) {
        cursor_.line = line;
        wants_middle_ = true;
    }

    void next_hot(bool forwards) {
        const size_t count = hottest_.size();
        const size_t rank = rank_of_cursor();
        if (count != 0) jump_to(hottest_[rank == count ? 0 : (rank + (forwards ? 1 : count - 1)) % count]);
    }

    void next_match(bool forwards) {
        const size_t count = listing_.lines.size();
        for (size_t distance = 1; distance <= count; ++distance) {
            const size_t line = (cursor_.line + (forwards ? distance : count - distance)) % count;
            if (is_match(line)) return jump_to(line);
        }
    }

    Place& place_;
    Cursor& cursor_;
    render::Listing listing_;
    std::string name_;
    std::string title_;
    double whole_ = 0;
    /// The lines that have samples, hottest first.
    std::vector<size_t> hottest_;
    bool wants_middle_ = false;
};

}  // namespace

std::unique_ptr<Pane> make_code_pane(Scene& scene, Place& place, Source& source, Diagnostics& warnings) {
    return std::make_unique<CodePane>(scene, place, source, warnings);
}

}  // namespace kprof::tui

/* A stand-alone flame graph. Each frame is a nested <svg>, which clips its own label, placed in
 * percent, so the graph fills any window and reads without its script. It hangs from its root: one
 * deep stack would push a standing graph off the first screen. */
#include <stdlib.h>
#include <string.h>

#include "analyzer/export/formats.h"
#include "analyzer/model/call_tree.h"
#include "base/quantity.h"
#include "base/text.h"

#define NARROWEST_PERCENT 0.01

enum {
    ROW_PIXELS = 17,
    TOP_PIXELS = 52,
    BOTTOM_PIXELS = 12,
};

static const char style[] =
    "text { font: 12px ui-monospace, Menlo, Consolas, monospace; fill: #1a1a1a; }\n"
    ".frame { cursor: pointer; }\n"
    ".frame text { pointer-events: none; }\n"
    ".frame rect { stroke: #fbfaf7; stroke-width: 1; }\n"
    ".frame:hover rect { filter: brightness(0.88); }\n"
    ".found rect { fill: #d98cf5; }\n"
    ".outer { opacity: 0.5; }\n"
    "#heading { font-size: 16px; font-weight: bold; }\n"
    "#status { fill: #555; }\n"
    "#search { cursor: pointer; text-decoration: underline; }\n";

/* It reads names only as the text of elements, and writes them only as text. */
static const char script[] =
    "const frames = [...document.querySelectorAll('.frame')].map(node => ({\n"
    "  node, x: parseFloat(node.getAttribute('x')), width: "
    "parseFloat(node.getAttribute('width')),\n"
    "  y: parseFloat(node.getAttribute('y')), name: node.querySelector('text').textContent }));\n"
    "const say = (id, text) => { document.getElementById(id).textContent = text; };\n"
    "function zoom(target) {\n"
    "  for (const frame of frames) {\n"
    "    const left = Math.max(frame.x, target.x);\n"
    "    const right = Math.min(frame.x + frame.width, target.x + target.width);\n"
    "    const width = right - left > 1e-4 ? 100 * (right - left) / target.width : 0;\n"
    "    frame.node.style.display = width > 0 ? '' : 'none';\n"
    "    frame.node.setAttribute('x', 100 * (left - target.x) / target.width + '%');\n"
    "    frame.node.setAttribute('width', width + '%');\n"
    "    frame.node.classList.toggle('outer', frame.y < target.y);\n"
    "  }\n"
    "}\n"
    "function search(text) {\n"
    "  let end = 0, share = 0;\n"
    "  for (const frame of [...frames].sort((a, b) => a.x - b.x || b.width - a.width)) {\n"
    "    const found = !!text && frame.name.toLowerCase().includes(text.toLowerCase());\n"
    "    frame.node.classList.toggle('found', found);\n"
    "    if (found && frame.x + frame.width > end) {\n"
    "      share += frame.x + frame.width - Math.max(end, frame.x);\n"
    "      end = frame.x + frame.width;\n"
    "    }\n"
    "  }\n"
    "  say('search', text ? `${text}: ${share.toFixed(1)}%` : 'Search');\n"
    "}\n"
    "const ask = () => search(prompt('Find functions'));\n"
    "for (const frame of frames) {\n"
    "  frame.node.onclick = () => zoom(frame);\n"
    "  frame.node.onmouseover = () => say('status', "
    "frame.node.querySelector('title').textContent);\n"
    "}\n"
    "document.getElementById('search').onclick = ask;\n"
    "addEventListener('keydown', event => {\n"
    "  if (event.key === '/') { event.preventDefault(); ask(); }\n"
    "  if (event.key === 'Escape') { zoom(frames[0]); search(''); }\n"
    "});\n";

/* Text that was cleaned can still hold the two characters that XML forbids. */
static void write_escaped(FILE *out, const char *text)
{
    while (*text) {
        uint32_t code_point = 0;
        const size_t length = text_decode_utf8(text, &code_point);
        if (length == 0 || code_point == 0xfffe || code_point == 0xffff)
            fputc('?', out);
        else if (*text == '<')
            fputs("&lt;", out);
        else if (*text == '>')
            fputs("&gt;", out);
        else if (*text == '&')
            fputs("&amp;", out);
        else if (*text == '"')
            fputs("&quot;", out);
        else
            fwrite(text, 1, length, out);
        text += MAX_OF(length, 1);
    }
}

/* Warm for programs, with a hue for each binary; blue for the kernel; grey for what is not code. */
static void write_colour(FILE *out, const struct profile *profile, uint32_t id)
{
    if (id == ID_NONE || id <= ID_CUT) {
        fputs("#d4d4d4", out);
        return;
    }
    const struct function *function = profile_function(profile, id);
    const struct binary *binary = profile_binary(profile, function->binary);
    const unsigned family = (unsigned)(hash_bytes(binary->name, strlen(binary->name)) % 48);
    const unsigned shade = (unsigned)(hash_bytes(function->name, strlen(function->name)) % 12);

    fprintf(out, "hsl(%u,%u%%,%u%%)", binary->kernel ? 200 + shade : 4 + family + shade / 2,
            function->named ? 82U : 40U, 66 + shade);
}

static void write_frame(FILE *out, const struct selection *selection, const struct tree_node *node,
                        double x_percent, unsigned y)
{
    const struct profile *profile = selection->profile;
    const struct function *function =
        node->function == ID_NONE ? NULL : profile_function(profile, node->function);
    const double percent = function ? amount_percent(node->total, selection->total) : 100;

    fprintf(out,
            "<svg class=\"frame\" x=\"%.6f%%\" y=\"%u\" width=\"%.6f%%\" height=\"%d\"><title>",
            x_percent, y, percent, ROW_PIXELS);
    write_escaped(out, function ? function->name : "all");
    fprintf(out, " (%s %s, %.2f%%)",
            quantity_count(export_count(node->total.weight, export_unit(selection))).text,
            export_unit_name(selection), percent);
    if (function && function->binary > ID_UNKNOWN) {
        fputs(" in ", out);
        write_escaped(out, profile_binary(profile, function->binary)->name);
    }
    fputs("</title><rect width=\"100%\" height=\"100%\" fill=\"", out);
    write_colour(out, profile, node->function);
    fputs("\"/><text x=\"4\" y=\"12.5\">", out);
    write_escaped(out, function ? function->name : "all");
    fputs("</text></svg>\n", out);
}

static bool is_drawn(const struct selection *selection, const struct tree_node *node)
{
    return node->depth == 0 || amount_percent(node->total, selection->total) >= NARROWEST_PERCENT;
}

static void write_head(FILE *out, const struct selection *selection, unsigned height)
{
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%u\">\n"
            "<style>\n%s</style>\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fbfaf7\"/>\n"
            "<text id=\"heading\" x=\"1%%\" y=\"22\">",
            height, style);
    write_escaped(out, export_title(selection));
    fprintf(out,
            ": %s</text>\n"
            "<text id=\"status\" x=\"1%%\" y=\"42\">Click a frame to zoom, / to search, Esc to "
            "reset</text>\n"
            "<text id=\"search\" x=\"99%%\" y=\"22\" text-anchor=\"end\">Search</text>\n",
            measure_name(selection->filter.measure));
}

/* `starts` has room for the weight to the left of each node. */
static void write_graph(FILE *out, const struct selection *selection, const struct call_tree *tree,
                        uint64_t *starts)
{
    const struct tree_node *nodes = tree->nodes.items;
    unsigned rows = 1;

    for (size_t i = 0; i < tree->nodes.count; i++) {
        if (is_drawn(selection, &nodes[i]))
            rows = MAX_OF(rows, nodes[i].depth + 1);
    }
    write_head(out, selection, TOP_PIXELS + rows * ROW_PIXELS + BOTTOM_PIXELS);
    fprintf(out, "<svg x=\"1%%\" y=\"%d\" width=\"98%%\">\n", TOP_PIXELS);
    for (size_t i = 0; i < tree->nodes.count; i++) {
        uint64_t start = starts[i];
        if (!is_drawn(selection, &nodes[i]))
            continue;
        write_frame(out, selection, &nodes[i],
                    amount_percent((struct amount){ start, 0 }, selection->total),
                    nodes[i].depth * ROW_PIXELS);
        for (uint32_t child = nodes[i].first_child; child != 0; child = nodes[child].next_sibling) {
            starts[child] = start;
            start += nodes[child].total.weight;
        }
    }
    fprintf(out, "</svg>\n<script><![CDATA[\n%s]]></script>\n</svg>\n", script);
}

static bool grow_drawn_nodes(struct call_tree *tree, const struct selection *selection)
{
    for (uint32_t i = 0; i < tree->nodes.count; i++) {
        if (is_drawn(selection, &tree->nodes.items[i]) && !call_tree_grow(tree, i))
            return false;
    }
    return true;
}

bool export_svg(FILE *out, struct selection *selection)
{
    struct call_tree tree;

    if (!call_tree_init(&tree, selection, TREE_TOP_DOWN))
        return false;
    uint64_t *starts =
        grow_drawn_nodes(&tree, selection) ? calloc(tree.nodes.count, sizeof *starts) : NULL;
    const bool good = starts != NULL;
    if (good)
        write_graph(out, selection, &tree, starts);
    free(starts);
    call_tree_deinit(&tree);
    return good;
}

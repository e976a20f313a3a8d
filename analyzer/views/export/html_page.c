#include "analyzer/views/export/html_page.h"

#include "analyzer/base/alloc.h"
#include "analyzer/views/export/assets.h"

/* The Content-Security-Policy guarantees that the page loads nothing and sends nothing. */
static const char head[] =
    "<!DOCTYPE html>\n"
    "<html lang=\"en\">\n"
    "<meta charset=\"utf-8\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; "
    "script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta name=\"generator\" content=\"profinj " PROFINJ_VERSION "\">\n"
    "<link rel=\"icon\" href=\"data:,\">\n"
    "<title>profinj</title>\n";

void page_begin(struct page *page, const char *kind, FILE *out)
{
    *page = (struct page){.json = {.out = out, .compact = true}};
    fprintf(out, "%s<style>\n%s</style>\n%s<script id=\"data\" type=\"application/json\">", head,
            asset_page_style, asset_page_body);
    json_begin_object(&page->json, NULL);
    json_string(&page->json, "kind", kind);
}

void page_end(struct page *page)
{
    json_end_object(&page->json);
    fprintf(page->json.out, "</script>\n<script type=\"module\">\n%s</script>\n</html>\n",
            asset_page_script);
    stack_tree_deinit(&page->tree);
    numbering_deinit(&page->file_numbers);
    free(page->files);
}

static int64_t file_number(struct page *page, const struct module *module, const char *file)
{
    if (!file)
        return -1;
    uint32_t number = numbering_of(&page->file_numbers, file);
    if (number == page->file_count)
        *ARRAY_PUSH(page->files, page->file_count, page->file_capacity) =
            (struct page_file){file, module};
    return number;
}

void page_write_line(struct page *page, const struct module *module, const char *file,
                     uint32_t line)
{
    json_integer(&page->json, "file", file_number(page, module, file));
    json_integer(&page->json, "line", line);
}

static void write_nodes(const struct stack_tree *tree, struct json *json)
{
    json_begin_object(json, "nodes");
    json_begin_array(json, "up");
    for (uint32_t i = 0; i < tree->merged.count; i++)
        json_integer(json, NULL, i - tree->merged.nodes[i].parent);
    json_end_array(json);
    json_begin_array(json, "site");
    for (size_t i = 0; i < tree->merged.count; i++)
        json_integer(json, NULL, tree->merged.nodes[i].key);
    json_end_array(json);
    json_end_object(json);
}

static void write_sites(struct page *page)
{
    const struct stack_tree *tree = &page->tree;
    struct json *json = &page->json;
    json_begin_object(json, "sites");
    json_begin_array(json, "function");
    for (size_t i = 0; i < tree->site_count; i++)
        json_integer(json, NULL, tree->sites[i].function);
    json_end_array(json);
    json_begin_array(json, "file");
    for (size_t i = 0; i < tree->site_count; i++) {
        const struct frame *frame = tree->sites[i].frame;
        json_integer(json, NULL,
                     frame ? file_number(page, frame->function->module, frame->file) : -1);
    }
    json_end_array(json);
    json_begin_array(json, "line");
    for (size_t i = 0; i < tree->site_count; i++)
        json_integer(json, NULL, tree->sites[i].frame ? tree->sites[i].frame->line : 0);
    json_end_array(json);
    json_end_object(json);
}

static void write_function(struct page *page, const struct tree_function *merged)
{
    static const char *const kinds[CODE_KIND_COUNT] = {
        [CODE_USER] = "user", [CODE_SYSTEM] = "system", [CODE_GENERATED] = "generated",
        [CODE_NONE] = "none", [CODE_STATE] = "state",
    };
    const struct function *function = merged->function;
    struct json *json = &page->json;
    json_begin_object(json, NULL);
    json_escaped_string(json, "name", merged->name);
    json_escaped_string(json, "short", merged->short_name);
    json_escaped_string(json, "module", merged->kind < CODE_NONE ? function->module->name : "");
    json_string(json, "kind", kinds[merged->kind]);
    page_write_line(page, function->module, function->file, function->line);
    json_end_object(json);
}

void page_write_stacks(struct page *page)
{
    write_nodes(&page->tree, &page->json);
    write_sites(page);
    json_begin_array(&page->json, "functions");
    for (size_t i = 0; i < page->tree.function_count; i++)
        write_function(page, &page->tree.functions[i]);
    json_end_array(&page->json);
}

void page_write_fact(struct page *page, const char *label, const char *value, const char *detail)
{
    json_begin_object(&page->json, NULL);
    json_string(&page->json, "label", label);
    json_escaped_string(&page->json, "value", value);
    json_escaped_string(&page->json, "detail", detail ? detail : "");
    json_end_object(&page->json);
}

void page_write_warnings(struct page *page, const struct warnings *warnings)
{
    json_begin_array(&page->json, "warnings");
    for (size_t i = 0; i < warnings->count; i++)
        json_escaped_string(&page->json, NULL, warnings->items[i].text);
    json_end_array(&page->json);
}

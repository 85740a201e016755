#include "report/page.h"

/* Defines `name` as a C string that the assembler makes of these lines. */
#define EMBED(name, lines)                                                                         \
    __asm__(".pushsection .rodata\n" #name ":\n" lines ".byte 0\n.popsection");                    \
    extern const char(name)[] __attribute__((visibility("hidden")))
#define FILE_AT(path) ".incbin \"" path "\"\n"
#define PAGE_FILE(name) FILE_AT(PAGE_FOLDER name)

EMBED(sky_page_style, PAGE_FILE("page.css"));
EMBED(sky_page_body, PAGE_FILE("page.html"));
EMBED(sky_page_script, PAGE_FILE("common.js") PAGE_FILE("flame.js") PAGE_FILE("timeline.js")
                           PAGE_FILE("functions.js") PAGE_FILE("main.js"));
#ifdef D3_SCRIPT
EMBED(sky_page_d3, FILE_AT(D3_SCRIPT));
#else
EMBED(sky_page_d3, "");
#endif

int sky_page_begin(struct sky_out *out)
{
    if (!sky_page_d3[0])
        return sky_fail(SKY_ERR_UNSUPPORTED,
                        "reports need D3 (node-d3), which was missing when skytrace was built");
    sky_out_text(out, "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                      "<meta name=\"viewport\" content=\"width=device-width\">\n"
                      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                      "script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n"
                      "<title>skytrace</title>\n<style>\n");
    sky_out_text(out, sky_page_style);
    sky_out_text(out, "</style>\n<body>\n");
    sky_out_text(out, sky_page_body);
    sky_out_text(out, "<script id=\"trace\" type=\"application/json\">\n");
    return 0;
}

void sky_page_end(struct sky_out *out)
{
    sky_out_text(out, "\n</script>\n<script>\n");
    sky_out_text(out, sky_page_d3);
    sky_out_text(out, "\n</script>\n<script>\n");
    sky_out_text(out, sky_page_script);
    sky_out_text(out, "</script>\n</html>\n");
}

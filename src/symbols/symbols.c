#include "symbols/symbols.h"

#include <inttypes.h>

#include "base/text.h"
#include "symbols/debug.h"
#include "symbols/names.h"

enum region {
    REGION_ANONYMOUS,
    REGION_JIT,
    REGION_KERNEL,
    REGION_MODULE
};

/* What makes a function the same one in every process. Its name follows, for a space's names. */
struct function_key {
    uint64_t offset; /* of a module's function in the file */
    uint32_t module;
    uint16_t region;
    uint16_t has_name;
};

struct sky_symbols {
    struct sky_trace *trace;
    pthread_mutex_t lock;
    struct sky_map by_name; /* function ids, by the address of the reader's sky_name */
    struct sky_intern keys; /* its ids are the functions' */
    SKY_VEC(const struct sky_function *) functions;
    struct sky_arena storage;
    struct sky_debug debug;
};

int sky_symbols_open(struct sky_trace *trace, struct sky_symbols **result)
{
    struct sky_symbols *symbols = *result = calloc(1, sizeof *symbols);
    if (!symbols)
        return sky_fail_nomem();
    symbols->trace = symbols->debug.trace = trace;
    pthread_mutex_init(&symbols->lock, NULL);
    pthread_mutex_init(&symbols->debug.lock, NULL);
    return 0;
}

void sky_symbols_close(struct sky_symbols *symbols)
{
    if (!symbols)
        return;
    sky_debug_free(&symbols->debug);
    sky_map_free(&symbols->by_name);
    sky_intern_free(&symbols->keys);
    SKY_VEC_FREE(&symbols->functions);
    sky_arena_free(&symbols->storage);
    pthread_mutex_destroy(&symbols->lock);
    free(symbols);
}

struct sky_debug *sky_symbols_debug(struct sky_symbols *symbols)
{
    return &symbols->debug;
}

static const char *symbols_module_name(const struct sky_module *module, enum region region)
{
    if (module)
        return *basename(module->path) ? basename(module->path) : "[unnamed]";
    return region == REGION_KERNEL ? "[kernel]" : region == REGION_JIT ? "[jit]" : "[anon]";
}

static void symbols_name_function(struct sky_symbols *symbols, struct sky_function *function,
                                  const char *symbol)
{
    if (!*symbol || strcmp(symbol, "@plt") == 0) {
        const char *found =
            *symbol ? NULL : sky_debug_symbol(&symbols->debug, function->module, function->start);
        if (!found) {
            function->kind = SKY_FUNCTION_STRIPPED;
            function->name = function->symbol =
                sky_arena_printf(&symbols->storage, "%s+0x%" PRIx64 "%s", function->module_name,
                                 function->start, symbol);
            return;
        }
        symbol = found;
    }
    char buffer[SKY_LONGEST_NAME];
    function->kind = SKY_FUNCTION_NAMED;
    function->name = function->symbol = symbol;
    if (sky_demangle(symbol, true, buffer) == buffer)
        function->name = sky_arena_copy(&symbols->storage, buffer, strlen(buffer));
}

static int symbols_create(struct sky_symbols *symbols, const struct function_key *key,
                          const struct sky_name *name)
{
    struct sky_function *function = sky_arena_alloc(&symbols->storage, sizeof *function);
    if (!function)
        return SKY_ERR_NOMEM;
    const struct sky_module *module = sky_trace_module(symbols->trace, key->module);
    function->id = (uint32_t)symbols->functions.count;
    function->kind = SKY_FUNCTION_UNKNOWN;
    function->module = key->module;
    function->name = function->symbol = function->module_name =
        symbols_module_name(module, key->region);
    if (name && key->region == REGION_MODULE) {
        function->start = sky_module_link_address(module, name->start);
        function->size = name->size;
    }
    if (name)
        symbols_name_function(symbols, function, name->text);
    return function->name ? SKY_VEC_PUSH(&symbols->functions, function) : SKY_ERR_NOMEM;
}

/* With the lock held. Returns the function's id. */
static int symbols_intern(struct sky_symbols *symbols, struct function_key key,
                          const struct sky_name *name)
{
    const uint64_t *known = name ? sky_map_find(&symbols->by_name, (uintptr_t)name) : NULL;
    if (known && symbols->functions.items[*known]->module == key.module)
        return (int)*known;
    char bytes[sizeof key + SKY_LONGEST_NAME];
    size_t length = name && key.region != REGION_MODULE ? strnlen(name->text, SKY_LONGEST_NAME) : 0;
    key.has_name = name != NULL;
    memcpy(bytes, &key, sizeof key);
    if (length)
        memcpy(bytes + sizeof key, name->text, length);
    int id = sky_intern(&symbols->keys, bytes, sizeof key + length);
    SKY_TRY(id);
    if ((size_t)id > symbols->functions.count)
        return sky_fail_nomem(); /* an earlier creation failed */
    if ((size_t)id == symbols->functions.count)
        SKY_TRY(symbols_create(symbols, &key, name));
    if (name)
        SKY_TRY(sky_map_put(&symbols->by_name, (uintptr_t)name, id));
    return id;
}

static bool symbols_is_kernel(struct sky_trace *trace, uint32_t index, uint64_t address)
{
    const struct sky_space *space = sky_trace_space(trace, index);
    return address >= (space && space->kernel_start ? space->kernel_start : (uint64_t)1 << 63);
}

int sky_symbols_locate(struct sky_symbols *symbols, uint32_t space, uint32_t generation,
                       uint64_t address, struct sky_location *location)
{
    struct sky_trace *trace = symbols->trace;
    const struct sky_mapping *mapping = sky_trace_find_mapping(trace, space, generation, address);
    const struct sky_module *module = mapping ? sky_trace_module(trace, mapping->module) : NULL;
    const struct sky_name *name = NULL;
    struct function_key key = {.module = SKY_NONE};
    uint64_t place = address; /* in the terms of name->start */
    *location = (struct sky_location){.link_address = address, .remaining = 1};
    if (module) {
        place = address - mapping->address + mapping->offset;
        name = sky_trace_find_module_name(trace, mapping->module, place);
        key = (struct function_key){name ? name->start : 0, mapping->module, REGION_MODULE, 0};
        location->link_address = sky_module_link_address(module, place);
    }
    if (!name) {
        place = address;
        name = sky_trace_find_space_name(trace, space, generation, address);
        name = name && *name->text ? name : NULL;
        if (!module && symbols_is_kernel(trace, space, address))
            key.region = REGION_KERNEL;
        else if (name)
            key.region = REGION_JIT;
    }
    location->offset = name ? place - name->start : location->link_address;
    if (name)
        location->remaining = name->size - location->offset;

    pthread_mutex_lock(&symbols->lock);
    int id = symbols_intern(symbols, key, name);
    if (id >= 0)
        location->function = symbols->functions.items[id];
    pthread_mutex_unlock(&symbols->lock);
    return id < 0 ? id : 0;
}

const struct sky_function *sky_symbols_function(struct sky_symbols *symbols, uint32_t id)
{
    pthread_mutex_lock(&symbols->lock);
    const struct sky_function *function =
        id < symbols->functions.count ? symbols->functions.items[id] : NULL;
    pthread_mutex_unlock(&symbols->lock);
    return function;
}

size_t sky_out_location(struct sky_out *out, const struct sky_location *location)
{
    const struct sky_function *function = location->function;
    bool named = function->kind == SKY_FUNCTION_NAMED;
    uint64_t offset = named ? location->offset : location->link_address;
    size_t width = sky_out_safe(out, named ? function->name : function->module_name);
    if (!offset)
        return width;
    sky_out_text(out, "+0x");
    sky_out_hex(out, offset);
    return width + 3 + (67 - __builtin_clzll(offset)) / 4;
}

bool sky_function_matches(const struct sky_function *function, const char *pattern)
{
    return sky_name_matches(function->symbol, function->name, pattern);
}

int sky_function_compare(const struct sky_function *a, const struct sky_function *b)
{
    if (a == b)
        return 0;
    int order = strcmp(a->name, b->name);
    order = order ? order : strcmp(a->module_name, b->module_name);
    order = order ? order : SKY_COMPARE(a->start, b->start);
    order = order ? order : SKY_COMPARE(a->module, b->module);
    order = order ? order : strcmp(a->symbol, b->symbol);
    return order ? order : SKY_COMPARE(a->kind, b->kind);
}

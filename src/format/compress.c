#include "format/compress.h"

#include <zstd.h>

size_t sky_compress(struct sky_compressor **compressor, int level, struct sky_bytes input,
                    void *output, size_t capacity)
{
    if (!*compressor)
        *compressor = (struct sky_compressor *)ZSTD_createCCtx();
    if (!*compressor)
        return 0;
    size_t size = ZSTD_compressCCtx((ZSTD_CCtx *)*compressor, output, capacity, input.data,
                                    input.size, level);
    return ZSTD_isError(size) ? 0 : size;
}

void sky_compressor_free(struct sky_compressor *compressor)
{
    ZSTD_freeCCtx((ZSTD_CCtx *)compressor);
}

bool sky_expand(struct sky_expander **expander, struct sky_bytes input, void *output, size_t size)
{
    if (!*expander)
        *expander = (struct sky_expander *)ZSTD_createDCtx();
    return *expander && ZSTD_decompressDCtx((ZSTD_DCtx *)*expander, output, size, input.data,
                                            input.size) == size;
}

void sky_expander_free(struct sky_expander *expander)
{
    ZSTD_freeDCtx((ZSTD_DCtx *)expander);
}

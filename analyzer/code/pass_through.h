/* Recognises the machine code of a function such as xmalloc. */
#ifndef PROFINJ_CODE_PASS_THROUGH_H
#define PROFINJ_CODE_PASS_THROUGH_H

#include "analyzer/code/function_cfg.h"

/* Whether the function returns the block that it gets from the operation `call`. */
bool cfg_returns_block(const struct function_cfg *cfg, uint32_t call);

/*
 * Whether the function only passes on the block that it gets from the operation `call`: the size
 * comes from its own arguments, and it returns the block without filling it.
 */
bool cfg_passes_block_on(const struct function_cfg *cfg, uint32_t call);

#endif

/* uthash, which would otherwise exit without a word when memory runs out. Include only this. */
#ifndef PROFINJ_BASE_HASH_H
#define PROFINJ_BASE_HASH_H

#include "analyzer/base/alloc.h"

#define uthash_fatal(message) alloc_fail()
#include <uthash.h>

#endif

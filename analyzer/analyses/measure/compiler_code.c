#include "analyzer/analyses/measure/compiler_code.h"

#include "analyzer/base/alloc.h"

static const char known_modules[] = "^lib(LLVM|llvmlite|julia-codegen|gccjit|clrjit|clang-cpp|tcc|"
                                    "asmjit|jvmcicompiler|nvrtc)";

/* Callees of these count as the compiler too, so entry points suffice. Parameters are ignored. */
static const char known_functions[] =
    "^[^(]*([Cc]ompil|[Cc]ode_?[Gg]en|[Jj]it_?([Ee]mit|[Aa]ssembl|[Tt]ranslat))"
    "|^i?jl_type_infer$|^(julia|japi1)_typeinf"
    "|^v8::internal::(maglev|baseline)::|^(llvm|cranelift[a-z_]*|js::jit|JSC::(DFG|FTL|B3))::"
    "|^lj_(record|asm|opt|trace)_";

/* These also run the code that they compile, so they do not count as the compiler. */
static const char runners[] = "^[^(]*([Aa]nd_?([Cc]all|[Rr]un|[Ee]xec|[Ee]val)|[Cc]ompiled|"
                              "runFunction|runAsMain)";

static bool compile(regex_t *regex, const char *pattern)
{
    return regcomp(regex, pattern, REG_EXTENDED | REG_NOSUB) == 0;
}

bool compiler_code_init(struct compiler_code *code, const char *pattern)
{
    code->is_custom = pattern;
    if (!compile(&code->functions, pattern ? pattern : known_functions))
        return false;
    if (!compile(&code->modules, pattern ? pattern : known_modules) ||
        !compile(&code->runners, runners))
        alloc_fail();
    return true;
}

void compiler_code_deinit(struct compiler_code *code)
{
    regfree(&code->modules);
    regfree(&code->functions);
    regfree(&code->runners);
}

static bool matches(const regex_t *regex, const char *text)
{
    return regexec(regex, text, 0, NULL, 0) == 0;
}

bool compiler_code_holds(const struct compiler_code *code, const struct function *function)
{
    if (!code->is_custom && matches(&code->runners, function->name))
        return false;
    return matches(&code->modules, function->module->name) ||
           (function->is_named && matches(&code->functions, function->name));
}

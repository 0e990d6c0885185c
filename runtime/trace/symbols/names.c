#include "trace/symbols/names.h"

#include "base/compiler.h"
#include "trace/symbols/shortage.h"

#include <ctype.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef char *demangler(const char *symbol, char *buffer, size_t *size, int *status);

/* Where there are C++ programs, there is one of these. */
static demangler *find_demangler(void)
{
    static const char *const libraries[] = {"libstdc++.so.6", "libc++abi.so.1"};
    static demangler *found;
    static size_t tried;

    while (!found && tried < COUNT_OF(libraries)) {
        shortage_note();
        void *library = dlopen(libraries[tried++], RTLD_LAZY | RTLD_LOCAL);

        found = library ? (demangler *)dlsym(library, "__cxa_demangle") : NULL;
        dlerror();
    }
    return found;
}

static void cut_parameters(char *text)
{
    char *at = strrchr(text, ')');

    for (int depth = 0; at && at > text; at--)
        if (!(depth += (*at == ')') - (*at == '('))) {
            *at = '\0';
            return;
        }
}

/* Only a template's name comes with one. */
static const char *skip_return_type(const char *text)
{
    const char *start = text;
    int depth = 0;

    for (const char *at = text; *at; at++) {
        if (!depth && strncmp(at, "operator", 8) == 0 && !isalnum((unsigned char)at[8]) &&
            at[8] != '_' && (at == start || at[-1] == ':'))
            break;
        depth += (strchr("<({[", *at) != NULL) - (strchr(">)}]", *at) != NULL);
        if (!depth && *at == ' ' && strncmp(at, " const::", 8) != 0)
            start = at + 1;
    }
    return start;
}

static bool from_cpp(const char *symbol, int length, char name[SITE_TEXT_LIMIT])
{
    demangler *demangle = strncmp(symbol, "_Z", 2) == 0 ? find_demangler() : NULL;
    char *plain = demangle ? strndup(symbol, (size_t)length) : NULL;
    int status;
    char *text = plain ? demangle(plain, NULL, NULL, &status) : NULL;
    bool is_demangled = text;

    if (is_demangled) {
        cut_parameters(text);
        snprintf(name, SITE_TEXT_LIMIT, "%s", skip_return_type(text));
    }
    free(text);
    free(plain);
    return is_demangled;
}

static bool from_fortran(const char *symbol, int length, char name[SITE_TEXT_LIMIT])
{
    static const char *const schemes[][2] = {
        {"__", "_MOD_"}, /* gfortran */
        {"_QM", "P"},    /* flang */
    };

    for (size_t i = 0; i < COUNT_OF(schemes); i++) {
        if (strncmp(symbol, schemes[i][0], strlen(schemes[i][0])) != 0)
            continue;
        const char *module = symbol + strlen(schemes[i][0]), *joint = strstr(module, schemes[i][1]);
        const char *procedure = joint ? joint + strlen(schemes[i][1]) : NULL;
        if (procedure && procedure < symbol + length)
            return snprintf(name, SITE_TEXT_LIMIT, "%.*s::%.*s", (int)(joint - module), module,
                            (int)(symbol + length - procedure), procedure) > 0;
    }
    return false;
}

bool name_from_symbol(const char *symbol, char name[SITE_TEXT_LIMIT])
{
    int length = *symbol ? 1 + (int)MIN(strcspn(symbol + 1, ".@"), 1 << 20) : 0;

    if (from_cpp(symbol, length, name) || from_fortran(symbol, length, name))
        return true;
    snprintf(name, SITE_TEXT_LIMIT, "%.*s", length, symbol);
    return false;
}

#include "base/secrets.h"

#include "base/compiler.h"

#include <fnmatch.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define BLANKS " \t\r\n"
#define QUOTES "\"'"
#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define NAME_CHARACTERS ALPHANUMERIC "_-."

enum {
    NAME_SIZE = 128,
    LEAST_TOKEN_LENGTH = 20
};

/* For a name in lower case, with '-' before and after each word. They leave alone what a model's
 * options are full of: max-tokens, tokenizer, num-key-value-heads. */
static const char *const secret_names[] = {
    "*token-*",      "*secret*",      "*passw*",        "*passphrase*",    "*passcode*",
    "*credential*",  "*apikey*",      "*accesskey*",    "*privatekey*",    "*key-",
    "*-api-key*",    "*-access-key*", "*-private-key*", "*-license-key*",  "*-pass-",
    "*-pwd-",        "*-pw-",         "*-creds-*",      "*-auth-",         "*-authorization-*",
    "*-bearer-*",    "*-cookie-*",    "*-jwt-*",        "*-pat-",          "*-sig-",
    "*-signature-",  "*-dsn-",        "*-webhook-*",    "*dbpass-",        "*dbpwd-",
    "*userpass-",    "*adminpass-",   "*rootpass-",     "*-pass-phrase-*", "*-access-tokens-",
    "*-api-tokens-", "*-auth-tokens-"};

/* How the tokens of well-known services begin, which need no name to be recognised. */
static const char *const token_prefixes[] = {"hf_",         "sk-",    "ghp_",  "gho_",  "ghs_",
                                             "github_pat_", "glpat-", "xoxb-", "xoxp-", "nvapi-",
                                             "AKIA",        "ASIA",   "AIza",  "eyJ"};

static bool is_upper(char c)
{
    return c >= 'A' && c <= 'Z';
}

static bool is_secret_name(const char *name, size_t length)
{
    char words[2 * NAME_SIZE + 3] = "-", *end = words + 1;

    for (size_t i = length > NAME_SIZE ? length - NAME_SIZE : 0; i < length; i++) {
        bool is_separator = !strchr(ALPHANUMERIC, name[i]);

        if (end[-1] != '-' && (is_separator || (is_upper(name[i]) && i && !is_upper(name[i - 1]))))
            *end++ = '-';
        if (!is_separator)
            *end++ = (char)(name[i] | 0x20);
    }
    /* A number at the end, as in KEY_2, changes nothing. */
    while (end > words + 1 && strchr("0123456789-", end[-1]))
        end--;
    memcpy(end, "-", 2);
    for (size_t i = 0; i < COUNT_OF(secret_names); i++)
        if (fnmatch(secret_names[i], words, 0) == 0)
            return true;
    return false;
}

static bool is_token(const char *word, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(token_prefixes); i++) {
        size_t prefix = strlen(token_prefixes[i]), longest_run = 0;

        if (length < LEAST_TOKEN_LENGTH || strncmp(word, token_prefixes[i], prefix) != 0)
            continue;
        /* The name of a script, such as hf_convert_checkpoint.py, has only short words. */
        for (size_t at = prefix, run; at < length; at += run + 1) {
            run = strspn(word + at, ALPHANUMERIC);
            longest_run = MAX(longest_run, run);
        }
        return longest_run >= LEAST_TOKEN_LENGTH - 4;
    }
    return false;
}

struct stretch {
    const char *start, *end;
};

/* `at` follows "://". A password may hold '@' and '/'. On the web, a lone user is often a token. */
static struct stretch password_in_url(const char *at, bool is_web)
{
    const char *last_at_sign = memrchr(at, '@', strcspn(at, BLANKS QUOTES));
    const char *after_user = at + strcspn(at, ":/" BLANKS);

    /* The user's name may hold '@' too. */
    if (last_at_sign && *after_user == ':' && after_user < last_at_sign)
        return (struct stretch){after_user + 1, last_at_sign};
    if (last_at_sign && is_web && at + strcspn(at, "@") < after_user)
        return (struct stretch){at, last_at_sign};
    return (struct stretch){0};
}

/* `at` is at the opening quote. Returns the closing one, or the end of the text. */
static const char *closing_quote(const char *at)
{
    const char *end = at + 1;

    while (*end && *end != *at)
        end += end[0] == '\\' && end[1] ? 2 : 1;
    return end;
}

/* A value ends at one of `stops` that stands outside its quotes and brackets. */
static const char *end_of_value(const char *at, const char *stops)
{
    for (int depth = 0; *at && (depth > 0 || !strchr(stops, *at)); at += *at != '\0') {
        if (strchr(QUOTES, *at))
            at = closing_quote(at);
        else if (*at == '\\')
            at++;
        else
            depth += !!strchr("[{", *at) - !!strchr("]}", *at);
    }
    return at;
}

/* The value that follows a secret name, which ends at `at`. */
static struct stretch value_after(const char *at, bool is_option, bool opens_argument)
{
    const char *sign = at + strspn(at, "\\]" QUOTES);

    sign += strspn(sign, BLANKS);
    /* A comma follows an option in a list, such as ["--token", "VALUE"]. */
    bool has_sign = *sign == '=' || *sign == ':' || (*sign == ',' && is_option && sign != at);
    if (!has_sign && !(is_option && *at && strchr(BLANKS, *at)))
        return (struct stretch){0};
    const char *start = has_sign ? sign + 1 : at;
    /* Here the shell has removed the quotes, so blanks belong to the value. */
    if (opens_argument && has_sign && sign == at)
        return (struct stretch){start, start + strlen(start)};
    start += strspn(start, BLANKS);
    start += *start == '\\' && start[1] && strchr(QUOTES, start[1]);
    if (!*start || !strchr(QUOTES "[{", *start))
        return (struct stretch){start, end_of_value(start, *sign == ':' ? QUOTES "\n" : BLANKS)};
    const char *end = end_of_value(start, BLANKS ",;)]}");
    bool keeps_quotes = strchr(QUOTES, *start) && end > start + 1 && end[-1] == *start;
    return (struct stretch){start + keeps_quotes, end - keeps_quotes};
}

/* The first secret from `at` on. `start` is NULL if there is none. */
static struct stretch next_secret(const char *argument, const char *at)
{
    for (size_t length; *(at += strcspn(at, NAME_CHARACTERS)); at += length) {
        struct stretch secret = {0};

        length = strspn(at, NAME_CHARACTERS);
        if (strncmp(at + length, "://", 3) == 0)
            secret = password_in_url(at + length + 3, memmem(at, length, "http", 4));
        else if (is_token(at, length))
            secret = (struct stretch){at, at + length};
        else if (is_secret_name(at, length))
            secret = value_after(at + length, *at == '-', at == argument);
        if (secret.start != secret.end)
            return secret;
    }
    return (struct stretch){0};
}

/* Either an option, or a key as in "--opts db.password VALUE" and "--set=db.password VALUE". */
static bool takes_secret(const char *previous, const char *argument)
{
    const char *sign = strchr(previous, '=');

    if (*previous == '-' && sign && !is_secret_name(previous, (size_t)(sign - previous)))
        previous = sign + 1;
    size_t length = strlen(previous);
    bool is_file = strchr(previous, '.') && *previous != '-' &&
                   !is_secret_name(strrchr(previous, '.'), strlen(strrchr(previous, '.')));

    return strspn(previous, NAME_CHARACTERS) == length && is_secret_name(previous, length) &&
           !is_file && strncmp(argument, "--", 2) != 0;
}

void secrets_mask(const char *previous, const char *argument, char *masked, size_t size)
{
    const char *at = argument;
    size_t length = 0;

    if (takes_secret(previous, argument)) {
        snprintf(masked, size, SECRET_MASK);
        return;
    }
    for (struct stretch secret; length < size && (secret = next_secret(argument, at)).start;
         at = secret.end)
        length += (size_t)snprintf(masked + length, size - length, "%.*s" SECRET_MASK,
                                   (int)(secret.start - at), at);
    if (length < size)
        snprintf(masked + length, size - length, "%s", at);
}

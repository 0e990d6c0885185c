#include "base/secrets.h"

#include "support/check.h"

static const char *masked(const char *previous, const char *argument)
{
    static char text[256];

    secrets_mask(previous, argument, text, sizeof text);
    return text;
}

static void secrets_are_masked(void)
{
    static const char *const cases[][2] = {
        {"--hf-token=abc", "--hf-token=***"},
        {"--api_key=a b;c", "--api_key=***"},
        {"PGPASSWORD=abc", "PGPASSWORD=***"},
        {"AWS_SECRET_ACCESS_KEY=a/b", "AWS_SECRET_ACCESS_KEY=***"},
        {"API_KEY_2=abc", "API_KEY_2=***"},
        {"-Ddb.passwd=abc", "-Ddb.passwd=***"},
        {"+logger.wandb.apiKey=abc", "+logger.wandb.apiKey=***"},
        {"--env=HF_TOKEN=abc", "--env=HF_TOKEN=***"},
        {"postgres://me:p@s/s@db/x", "postgres://me:***@db/x"},
        {"--cache=redis://:abc@host:6379", "--cache=redis://:***@host:6379"},
        {"git+https://abc@host/r.git", "git+https://***@host/r.git"},
        {"https://host/data?a=1&sig=abc", "https://host/data?a=1&sig=***"},
        {"Server=db;Pwd=abc", "Server=db;Pwd=***"},
        {"Authorization: Bearer abc", "Authorization:***"},
        {"cd x; A_TOKEN=abc run --password 'a b' -n 2",
         "cd x; A_TOKEN=*** run --password '***' -n 2"},
        {"{\"client_secret\": \"a\\\"b\", \"n\": 1}", "{\"client_secret\": \"***\", \"n\": 1}"},
        {"login(token='abc')", "login(token='***')"},
        {"hf_aBcDeFgHiJkLmNoPqRsTuVwXyZ", "***"},
        {"smtp://me@x.org:abc@mail", "smtp://me@x.org:***@mail"},
        {"os.environ['API_KEY'] = 'abc'; go()", "os.environ['API_KEY'] = '***'; go()"},
        {"[\"--token\", \"abc\", \"x\"]", "[\"--token\", \"***\", \"x\"]"},
        {"{\"auth\":{\"p\":\"a}b\"},\"n\":1}", "{\"auth\":***,\"n\":1}"},
        {"{\"api_key\": [\"a\", \"b\"]}", "{\"api_key\": ***}"},
        {"x; TOKEN=a\\ b run", "x; TOKEN=*** run"},
        {"run --password 'a'\\''b c' -n", "run --password '***' -n"},
        {"f(password=\"\"\"abc\"\"\")", "f(password=\"***\")"},
        {"x password='abc", "x password=***"},
        {"DBPASS=abc", "DBPASS=***"},
        {"PASS_PHRASE=abc", "PASS_PHRASE=***"},
    };

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        CHECK_STR(masked("", cases[i][0]), cases[i][1]);
    CHECK_STR(masked("--api-key", "abc"), "***");
    CHECK_STR(masked("-password", "-abc"), "***");
    CHECK_STR(masked("db.password", "abc"), "***");
    CHECK_STR(masked("--set=db.password", "abc"), "***");
}

static void the_rest_is_kept(void)
{
    static const char *const cases[][2] = {
        {"--max-tokens", "512"},
        {"--tokenizer", "gpt2"},
        {"", "--num_key_value_heads=8"},
        {"--use-auth-token", "--verbose"},
        {"token_counts.py", "input.txt"},
        {"", "https://host:8080/model"},
        {"", "ssh://git@host/r.git"},
        {"", "hf_convert_checkpoint_to_text.py"},
        {"", "--keyframes=3"},
        {"--sort=name", "input.txt"},
        {"", ""},
    };

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        CHECK_STR(masked(cases[i][0], cases[i][1]), cases[i][1]);
}

static void a_short_buffer_cuts_the_text(void)
{
    char text[12];

    secrets_mask("", "x token=a token=b token=c", text, sizeof text);
    CHECK_STR(text, "x token=***");
}

int main(void)
{
    secrets_are_masked();
    the_rest_is_kept();
    a_short_buffer_cuts_the_text();
    return check_result();
}

#include "supervisor/includes.h"

static const char allowed[] =
    "PATH HOME USER LOGNAME SHELL LANG LANGUAGE LC_ALL LC_CTYPE LC_COLLATE LC_MESSAGES LC_NUMERIC "
    "LC_TIME LC_MONETARY TZ TERM COLORTERM NO_COLOR CI SOURCE_DATE_EPOCH XDG_CONFIG_HOME "
    "XDG_DATA_HOME XDG_DATA_DIRS SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE "
    "NODE_EXTRA_CA_CERTS GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL "
    "EMAIL CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS MAKEFLAGS CPATH LIBRARY_PATH LD_LIBRARY_PATH "
    "PKG_CONFIG_PATH CMAKE_PREFIX_PATH CUDA_HOME CUDA_VISIBLE_DEVICES VIRTUAL_ENV PYTHONPATH "
    "PYENV_ROOT PYENV_VERSION "
    "CONDA_PREFIX CONDA_DEFAULT_ENV NODE_PATH NODE_ENV NODE_OPTIONS NVM_DIR NVM_BIN VOLTA_HOME "
    "PNPM_HOME BUN_INSTALL DENO_INSTALL CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN RUSTFLAGS GOPATH "
    "GOROOT GOFLAGS GOTOOLCHAIN GOOS GOARCH CGO_ENABLED JAVA_HOME MAVEN_HOME GRADLE_HOME "
    "ANDROID_HOME SDKMAN_DIR DOTNET_ROOT GEM_HOME GEM_PATH RBENV_ROOT PERL5LIB ASDF_DIR "
    "ASDF_DATA_DIR OPAM_SWITCH_PREFIX NIX_PATH";

static const char *const proxy_options[][3] = {
    { "http_proxy", "http_proxy", "HTTP_PROXY" },
    { "https_proxy", "https_proxy", "HTTPS_PROXY" },
    { "no_proxy", "no_proxy", "NO_PROXY" },
    { "ca_file", "SSL_CERT_FILE", "CURL_CA_BUNDLE" },
    { "ca_path", "SSL_CERT_DIR", "SSL_CERT_DIR" },
};

static void add_matching(const char *const *patterns, struct strv *variables) {
    STRV_EACH (entry, &launch.environment) {
        AUTO_FREE char *name = xstrndup(entry, strcspn(entry, "="));
        const char *const *pattern = patterns;
        while (*pattern && fnmatch(*pattern, name, 0) != 0)
            pattern++;
        /* A proxy's password passes only if it was asked for by name. */
        bool has_user = fnmatch("*_proxy=*@*", entry, FNM_CASEFOLD) == 0;
        const char *scheme = strstr(entry, "://");
        if (has_user && *pattern && word_index(patterns, name) < 0)
            strv_adopt(variables,
                xasprintf("%.*s%s", (int)(scheme ? (size_t)(scheme - entry) + 3 : strlen(name) + 1),
                    entry, strrchr(entry, '@') + 1));
        else if (*pattern && !model_is_key_variable(name) &&
            fnmatch("KIGI_*_URL=*[?]*", entry, 0) != 0)
            strv_add(variables, entry);
    }
}

void environment_for_tools(bool confined, struct strv *variables) {
    AUTO_STRV struct strv patterns = { 0 };
    strv_split(&patterns, confined ? allowed : "*", " ");
    config_values(FROM_PERSON, "sandbox.pass_env", &patterns);
    store_recall(project_identity(), "allowed", &patterns);
    add_matching(strv_items(&patterns), variables);
}

void environment_for_terminal(struct strv *variables) {
    add_matching(
        WORDS("TERM", "TERM_PROGRAM", "TERMINFO", "TERMINFO_DIRS", "COLORTERM", "COLORFGBG",
            "NO_COLOR", "TMUX", "SSH_TTY", "TZ", "HOME", "ZELLIJ", "VTE_VERSION", "KIGI_DEMO"),
        variables);
}

void environment_add_proxy_options(struct strv *options) {
    for (size_t i = 0; i < NITEMS(proxy_options); i++) {
        const char *value = launch_variable(proxy_options[i][1]);
        pairs_add(
            options, proxy_options[i][0], value ? value : launch_variable(proxy_options[i][2]));
    }
}

#include "netproxy/proxy/registry.h"

static const char *const registries[] = {
    "pypi.org files.pythonhosted.org",
    "registry.npmjs.org registry.yarnpkg.com",
    "index.crates.io static.crates.io crates.io",
    "proxy.golang.org sum.golang.org",
    "rubygems.org index.rubygems.org",
    "repo.maven.apache.org repo1.maven.org",
    "plugins.gradle.org plugins-artifacts.gradle.org services.gradle.org",
    "repo.packagist.org packagist.org",
    "repo.hex.pm builds.hex.pm",
    "conda.anaconda.org repo.anaconda.com",
};

void registry_companions(const char *entry, struct strv *out) {
    strv_add_once(out, entry);
    for (size_t i = 0; i < NITEMS(registries); i++) {
        AUTO_STRV struct strv hosts = { 0 };
        strv_split(&hosts, registries[i], " ");
        STRV_EACH (host, &hosts)
            if (strv_has(&hosts, entry))
                strv_add_once(out, host);
    }
}

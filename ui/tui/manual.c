#include "ui/tui/manual.h"

#include "ui/tui/view/picker.h"
#include "ui/tui/view/viewer.h"

/* Each page's name and then its text, as strings in a row. An empty one ends them. */
extern const char manual_pages[];
__asm__(".pushsection .rodata\nmanual_pages:\n.incbin \"manual.txt\"\n.byte 0\n.popsection");

static const char *after(const char *text) {
    return text + strlen(text) + 1;
}

static void show_page(const char *chosen) {
    for (const char *name = manual_pages; *name; name = after(after(name)))
        if (streq(name, chosen))
            viewer_open_markdown(name, after(name));
}

void manual_open(const char *wanted) {
    struct picker *picker = picker_open("The manual", show_page);
    for (const char *name = manual_pages; *name; name = after(after(name))) {
        const char *text = after(name) + strspn(after(name), "# ");
        AUTO_FREE char *title = xstrndup(text, strcspn(text, "\r\n"));
        AUTO_FREE char *terms = xasprintf("%s %s", name, title);
        menu_add(&picker->menu, name, title, NULL, terms);
    }
    editor_set(&picker->query, wanted);
    menu_search(&picker->menu, wanted);
    if (*wanted && menu_value(&picker->menu))
        picker->view.choose(&picker->view, 0);
}

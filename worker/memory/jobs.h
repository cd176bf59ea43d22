/* The jobs, which main.c describes. Each runs confined, and leaves its result in task.text. */
#pragma once

void search_run(void);
void search_recall(void);
void search_known(void);

void note_write(void);
void note_log(void);

void dream_gather(void);
void dream_merge(void);

void browse_get(void);
void browse_list(void);
void browse_delete(void);

/* It confines itself, once it knows what is to go. */
void clear_run(void);

/*
 * The open session's journal, read back for whoever may see each kind of record. The process can
 * then open and write no file, and it never looks into a body that the agent wrote.
 */
#pragma once

/* For the supervisor, from the authority records. */
void replay_facts(void);
/* For the agent: the model records. */
void replay_conversation(void);
/* For the front end: the display and authority records. */
void replay_story(void);

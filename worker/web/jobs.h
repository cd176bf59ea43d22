/* The jobs of kigi-web. Each ends the process. */
#pragma once

_Noreturn void fetch_run(void);
_Noreturn void search_run(void);

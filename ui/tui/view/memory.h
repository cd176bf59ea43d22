/* /memory: switches it on or off, or lists its files beside a preview. */
#pragma once

void memory_command(const char *argument);

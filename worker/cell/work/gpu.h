/* The switch that shows graphics and compute devices. */
#pragma once

/* Adds the machine's devices to the plan, if the person asked for them. */
void gpu_put(void);

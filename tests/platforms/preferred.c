/* Prints the default device, and why it is that. */
#include <stdio.h>

#include "ashlar.h"

int main(void) {
  int32_t device = 0;
  const char* reason = NULL;
  if (ashlar_device_preferred(&device, &reason) != ASHLAR_OK) return 1;
  if (device == ASHLAR_DEVICE_CPU) {
    printf("CPU: %s\n", reason);
  } else {
    printf("GPU %d: %s\n", device, reason);
  }
  return 0;
}

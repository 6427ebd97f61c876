#include <mrc.h>
#include <stdio.h>

int main(void) {
  struct ibv_device** devices = ibv_get_device_list(NULL);
  struct ibv_context* verbs = devices && devices[0] ? ibv_open_device(devices[0]) : NULL;
  struct mrc_device_attr attributes;
  int supported = 0;
  if (!verbs || mrc_query_device(verbs, &attributes, &supported) != 0 || !supported) return 1;
  printf("%s supports MRC\n", ibv_get_device_name(devices[0]));
  ibv_free_device_list(devices);
  return ibv_close_device(verbs);
}

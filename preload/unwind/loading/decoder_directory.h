/* Where the decoders are: in profinj-decoders/ beside libprofinj.so. Only for start-up. */
#ifndef PROFINJ_UNWIND_DECODER_DIRECTORY_H
#define PROFINJ_UNWIND_DECODER_DIRECTORY_H

#include <limits.h>

/* If the library was loaded through a symbolic link, this is beside the file that it leads to. */
void decoder_directory_find(char path[PATH_MAX]);

#endif

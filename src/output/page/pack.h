/*
 * Writes numbers and text, deflated if the build has zlib, and in base64. Nothing that passes
 * through can end an HTML element. A number has seven bits to a byte, the lowest first.
 */
#ifndef VMT_OUTPUT_PAGE_PACK_H
#define VMT_OUTPUT_PAGE_PACK_H

#include <stdint.h>
#include <stdio.h>

struct vmt_pack;

struct vmt_pack *vmt_pack_open(FILE *out);
void vmt_pack_close(struct vmt_pack *pack);

void vmt_pack_number(struct vmt_pack *pack, uint64_t number);
/* Its sign, then its magnitude. */
void vmt_pack_integer(struct vmt_pack *pack, int64_t integer);
/* Its length, then its bytes. */
void vmt_pack_text(struct vmt_pack *pack, const char *text);
/* A user's text, as a report shows it. */
void vmt_pack_name(struct vmt_pack *pack, const char *name);

#endif

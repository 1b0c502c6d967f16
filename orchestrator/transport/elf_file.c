#include "transport/elf_file.h"

#include <elf.h>
#include <string.h>

static bool read_header(const struct buffer *file, Elf64_Ehdr *header)
{
    if (file->length < sizeof *header)
        return false;
    memcpy(header, file->data, sizeof *header);
    return memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
           header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_ident[EI_DATA] == ELFDATA2LSB &&
           header->e_phentsize == sizeof(Elf64_Phdr);
}

const char *elf_machine(const struct buffer *file)
{
    Elf64_Ehdr header;

    if (!read_header(file, &header))
        return NULL;
    if (header.e_machine == EM_X86_64)
        return "x86_64";
    return header.e_machine == EM_AARCH64 ? "aarch64" : NULL;
}

/* Moves `end` past a part of the file. False if the file does not hold that part. */
static bool keep(const struct buffer *file, size_t start, size_t length, size_t *end)
{
    if (start > file->length || length > file->length - start)
        return false;
    if (start + length > *end)
        *end = start + length;
    return true;
}

void elf_strip(struct buffer *file)
{
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    size_t end = sizeof header;

    if (!read_header(file, &header) ||
        !keep(file, header.e_phoff, header.e_phnum * sizeof segment, &end))
        return;
    for (size_t i = 0; i < header.e_phnum; i++) {
        memcpy(&segment, file->data + header.e_phoff + i * sizeof segment, sizeof segment);
        if (!keep(file, segment.p_offset, segment.p_filesz, &end))
            return;
    }
    header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
    memcpy(file->data, &header, sizeof header);
    file->length = end;
}

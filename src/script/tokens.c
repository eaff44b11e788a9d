#include "script/tokens.h"

#include "base/message.h"
#include "base/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>

static size_t name_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return length;
}

/* Up to `end`, where a backslash hides the next byte. */
static size_t escaped_length(const char *text, const char *end)
{
    size_t length = 1;
    while (text[length] && !strchr(end, text[length]))
        length += text[length] == '\\' && text[length + 1] ? 2 : 1;
    return length;
}

/* Sets the token's kind, and returns its length; 0 if it has no end. */
static size_t measure(const char *text, struct vmt_token *token)
{
    if (!strncmp(text, "/*", 2)) {
        const char *end = strstr(text + 2, "*/");
        token->kind = VMT_TOKEN_COMMENT;
        return end ? (size_t)(end - text) + 2 : 0;
    }
    if (*text == '"') {
        size_t length = escaped_length(text, "\"\n");
        token->kind = VMT_TOKEN_STRING;
        return text[length] == '"' ? length + 1 : 0;
    }
    if (*text == '#' && token->begins_line) {
        token->kind = VMT_TOKEN_DIRECTIVE;
        return escaped_length(text, "\n");
    }
    if (*text == '$' || *text == '@') {
        token->kind = *text == '$' ? VMT_TOKEN_VARIABLE : VMT_TOKEN_MAP;
        return 1 + name_length(text + 1);
    }
    if (name_length(text)) {
        token->kind = VMT_TOKEN_WORD;
        return name_length(text);
    }
    return (text[1] == '=' && strchr("=!<>+-*/|^&%", *text)) || !strncmp(text, "++", 2) ? 2 : 1;
}

int vmt_tokenize(struct vmt_script_file *file, struct vmt_interner *texts)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    const char *at = file->text;
    if (!strncmp(at, byte_order_mark, 3))
        at += 3;
    if (!strncmp(at, "#!", 2))
        at += strcspn(at, "\n");
    for (struct vmt_token token = {.file = file, .begins_line = true}; *at;) {
        if (isspace((unsigned char)*at) || !strncmp(at, "//", 2)) {
            token.spaced = true;
            token.begins_line |= *at == '\n';
            at += *at == '/' ? strcspn(at, "\n") : 1;
            continue;
        }
        size_t length = measure(at, &token);
        token.offset = (size_t)(at - file->text);
        if (length == 0)
            return vmt_token_error(&token, "this %s has no end", *at == '"' ? "string" : "comment");
        uint32_t number = vmt_intern(texts, at, length);
        token.text = texts->texts.at[number].text;
        *VMT_APPEND(file->tokens) = token;
        token = (struct vmt_token){.file = file};
        at += length;
    }
    return 0;
}

static int compare_offset(const void *offset, const void *token)
{
    size_t other = ((const struct vmt_token *)token)->offset;
    return (*(const size_t *)offset > other) - (*(const size_t *)offset < other);
}

const struct vmt_token *vmt_token_at(const struct vmt_script_file *file, size_t offset)
{
    return bsearch(&offset, file->tokens.at, file->tokens.count, sizeof *file->tokens.at,
                   compare_offset);
}

size_t vmt_tokens_find(struct vmt_tokens tokens, size_t at, const char *signs)
{
    for (int depth = 0; at < tokens.count; at++) {
        const char *text = tokens.at[at].text;
        if (tokens.at[at].kind != VMT_TOKEN_SIGN || text[1])
            continue;
        if (depth == 0 && strchr(signs, *text))
            break;
        depth += (strchr("([{", *text) != NULL) - (strchr(")]}", *text) != NULL);
    }
    return at;
}

int vmt_token_error(const struct vmt_token *token, const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (token->cause)
        token = token->cause;
    if (!token->file)
        return vmt_error("%s", message);

    const char *line = token->file->text;
    const char *place = line + token->offset;
    size_t number = 1;
    for (const char *end; (end = strchr(line, '\n')) && end < place; line = end + 1)
        number++;
    vmt_error("%s:%zu: %s", token->file->name, number, message);
    char *shown = vmt_copy_text(line, strcspn(line, "\r\n"));
    for (char *tab = shown; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    fputs("    ", stderr);
    vmt_write_text(stderr, VMT_AS_TERMINAL, shown);
    fprintf(stderr, "\n    %*s^\n", (int)(place - line), "");
    free(shown);
    return VMT_FAILURE;
}

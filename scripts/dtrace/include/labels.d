/* Prints the label of each new node, if LABELS is 1. */
PUSH_EVENTS
/LABELS && this->new_node && !stopped/
{
    printf("@parent[%d, %d]: %d\n@label[%d, %d]: %S\n", this->context, this->new_node, this->top,
        this->context, this->new_node, this->label);
}

PUSH_EVENTS
/LABELS && this->new_node && this->identity && !stopped/
{
    printf("@column[%d, %d]: %d\n@path[%d, %d]: %S\n", this->context, this->new_node,
        *(uint32_t *)copyin(arg4 - 32, 4), this->context, this->new_node,
        copyinstr(arg4 + *(uint32_t *)copyin(arg4 - 28, 4)));
}

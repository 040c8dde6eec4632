#include "timem/model/costliest.h"

#include "timem/model/amount.h"

bool costliest_admits(const struct costliest *costliest, uint64_t cpu_ns)
{
    return cpu_ns >
           (costliest->count < COSTLIEST_MAX ? 0 : costliest->kept[COSTLIEST_MAX - 1].cpu_ns);
}

void costliest_add(struct costliest *costliest, cJSON *row)
{
    uint64_t cpu_ns = amount_get(row, "cpu_ns");
    if (!costliest_admits(costliest, cpu_ns)) {
        cJSON_Delete(row);
        return;
    }
    if (costliest->count == COSTLIEST_MAX) {
        cJSON_Delete(costliest->kept[--costliest->count].row);
    }
    size_t place = costliest->count++;
    for (; place > 0 && costliest->kept[place - 1].cpu_ns < cpu_ns; place--) {
        costliest->kept[place] = costliest->kept[place - 1];
    }
    costliest->kept[place].cpu_ns = cpu_ns;
    costliest->kept[place].row = row;
}

void costliest_summarize(struct costliest *costliest, cJSON *summary)
{
    cJSON *rows = json_set(summary, "commands", cJSON_CreateArray());
    for (size_t i = 0; i < costliest->count; i++) {
        json_append(rows, costliest->kept[i].row);
    }
    costliest->count = 0;
}

void costliest_free(struct costliest *costliest)
{
    while (costliest->count > 0) {
        cJSON_Delete(costliest->kept[--costliest->count].row);
    }
}

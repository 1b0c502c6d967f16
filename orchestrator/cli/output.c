/* Where a campaign's reports go. */
#include "cli/command.h"

int command_check_outputs(const struct options *options, struct error *err)
{
    return options->outputs.count ? error_set(err, "--output is not available") : 0;
}

int command_write_reports(struct db *db, int campaign, const struct options *options,
                          struct error *err)
{
    return report_campaign(db, campaign, &options->style, stdout, err);
}

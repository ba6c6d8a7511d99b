#include "Story.h"

namespace market {

using namespace Qt::StringLiterals;

kv::Pending<Verdict> playStory(Market &market, std::function<void(const QString &)> narrate)
{
    const QByteArrayList items{"ItemL", "ItemM", "ItemN"};
    using Step = std::pair<QString, std::function<kv::Pending<Verdict>()>>;
    const std::vector<Step> steps{
        {u"Frank (001) joins with 100.00."_s,
         [&] { return market.addUser("001", u"Frank"_s, 10000); }},
        {u"Bill (002) joins with 97.00."_s, [&] { return market.addUser("002", u"Bill"_s, 9700); }},
        {u"Frank gets ItemL, ItemM and ItemN."_s, [&] { return market.give("001", items); }},
        {u"Frank lists ItemM at 97.00."_s, [&] { return market.list("001", "ItemM", 9700); }},
        {u"Bill buys it."_s, [&] { return market.buy("002", "001", "ItemM", 9700); }},
    };
    for (const Step &step : steps) {
        const kv::Result<Verdict> verdict = co_await step.second();
        if (!verdict.ok() || !verdict.value().isDone())
            co_return verdict;
        narrate(step.first);
    }
    co_return Verdict();
}

kv::Pending<void> addSampleData(Market &market)
{
    struct Sample
    {
        QByteArray id;
        QString name;
        QByteArrayList items;
    };
    const QList<Sample> samples{
        {"ada",
         u"Ada"_s,
         {"Brass compass", "Field notebook", "Oil lamp", "Pocket watch", "Sextant"}},
        {"bo", u"Bo"_s, {"Copper kettle", "Fishing rod", "Hand drill", "Wool blanket", "Yew bow"}},
        {"cleo", u"Cleo"_s, {"Chess set", "Glass prism", "Ink stone", "Star chart", "Tuning fork"}},
    };
    Money price = 450;
    for (const Sample &sample : samples) {
        kv::Result<Verdict> step = co_await market.addUser(sample.id, sample.name, 25000);
        if (step.ok() && step.value().isDone())
            step = co_await market.give(sample.id, sample.items);
        for (qsizetype index = 0; index < 5 && step.ok() && step.value().isDone(); index += 2) {
            price = price * 7 % 9000 + 325;
            step = co_await market.list(sample.id, sample.items[index], price);
        }
        if (!step.ok())
            co_return step.error();
    }
    co_return {};
}

} // namespace market

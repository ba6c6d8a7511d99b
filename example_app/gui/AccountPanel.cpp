#include "AccountPanel.h"

#include <QtWidgets/QFormLayout>

namespace market::gui {

AccountPanel::AccountPanel(LiveMarket &live) : QGroupBox(tr("You")), m_live(live)
{
    arrange();
    connect(&live, &LiveMarket::reset, &m_users, &Reloader::request);
    connect(&live, &LiveMarket::reset, &m_account, &Reloader::request);
    connect(&live, &LiveMarket::userChanged, this, [this](const QByteArray &id) {
        if (id == currentUser())
            m_account.request();
        m_changedIds.insert(id);
        m_changes.request();
    });
    for (const Reloader *reloader : {&m_users, &m_account})
        connect(reloader, &Reloader::failed, &live,
                qOverload<const kv::Error &>(&LiveMarket::announce));
    connect(m_picker, &QComboBox::currentIndexChanged, this, [this] {
        showAccount({});
        m_account.request();
        Q_EMIT userChosen(currentUser());
    });
    connect(m_inventory, &QListWidget::currentRowChanged, this,
            [this](int row) { m_list->setEnabled(row >= 0); });
    connect(m_list, &QPushButton::clicked, this, &AccountPanel::listChosenItem);
}

void AccountPanel::arrange()
{
    m_picker->setObjectName("user");
    m_picker->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    m_funds->setObjectName("funds");
    m_funds->setTextFormat(Qt::PlainText);
    QFont bold = m_funds->font();
    bold.setBold(true);
    m_funds->setFont(bold);
    m_inventory->setObjectName("inventory");
    m_inventory->setUniformItemSizes(true);
    m_price->setObjectName("price");
    m_price->setRange(0, 1e9);
    m_price->setValue(10);
    m_price->setAlignment(Qt::AlignRight);
    m_list->setObjectName("list");
    m_list->setEnabled(false);

    auto *form = new QFormLayout(this);
    form->addRow(tr("&User:"), m_picker);
    form->addRow(tr("Funds:"), m_funds);
    form->addRow(new QLabel(tr("Inventory:")));
    form->addRow(m_inventory);
    form->addRow(tr("&Price:"), m_price);
    form->addRow(m_list);
}

// Empty for a user who does not exist.
kv::Pending<QStringList> AccountPanel::labelsOf(QByteArrayList ids)
{
    Market &market = m_live.market();
    std::vector<kv::Pending<std::optional<QByteArray>>> asked;
    for (const QByteArray &id : std::as_const(ids))
        asked.push_back(market.store().hashGet(market.schema().user(id), "name"));
    const auto names = co_await kv::whenAll(std::move(asked));

    QStringList labels;
    for (qsizetype index = 0; index < ids.size(); ++index) {
        const auto &name = names.value()[index];
        if (!name.ok())
            co_return name.error();
        labels.append(name.value() ? QString::fromUtf8(*name.value() + " (" + ids[index] + ')')
                                   : QString());
    }
    co_return labels;
}

// Most changes are to funds, which the picker does not show.
kv::Pending<void> AccountPanel::checkChangedUsers()
{
    const QByteArrayList ids = std::exchange(m_changedIds, {}).values();
    const auto labels = co_await labelsOf(ids);
    for (qsizetype index = 0; index < ids.size(); ++index) {
        const auto known = std::ranges::lower_bound(std::as_const(m_ids), ids[index]);
        const int row =
            known != m_ids.cend() && *known == ids[index] ? int(known - m_ids.cbegin()) : -1;
        if (!labels.ok() || labels.value()[index] != m_picker->itemText(row)) {
            m_users.request();
            break;
        }
    }
    co_return {};
}

kv::Pending<void> AccountPanel::loadUsers()
{
    const auto ids = co_await m_live.market().userIds();
    if (!ids.ok())
        co_return ids.error();
    const auto labels = co_await labelsOf(ids.value());
    if (!labels.ok())
        co_return labels.error();
    const QByteArray chosen = currentUser();
    m_ids = ids.value();
    {
        const QSignalBlocker quiet(m_picker);
        m_picker->clear();
        m_picker->addItems(labels.value());
        m_picker->setCurrentIndex(int(std::max<qsizetype>(m_ids.indexOf(chosen), 0)));
    }
    m_account.request();
    Q_EMIT userChosen(currentUser());
    co_return {};
}

kv::Pending<void> AccountPanel::loadAccount()
{
    const QByteArrayList ids(1, currentUser());
    const auto users = co_await m_live.market().users(ids);
    if (!users.ok())
        co_return users.error();
    if (ids.first() != currentUser())
        co_return {};
    showAccount(users.value().value(0));
    co_return {};
}

void AccountPanel::showAccount(const User &user)
{
    m_funds->setText(user.id.isEmpty() ? QString() : formatMoney(user.funds));
    if (m_items == user.inventory)
        return;
    const QByteArray chosen = m_items.value(m_inventory->currentRow());
    m_items = user.inventory;
    QStringList labels;
    for (const QByteArray &item : std::as_const(m_items))
        labels.append(QString::fromUtf8(item));
    m_inventory->clear();
    m_inventory->addItems(labels);
    m_inventory->setCurrentRow(int(m_items.indexOf(chosen)));
}

void AccountPanel::listChosenItem()
{
    const QByteArray item = m_items.value(m_inventory->currentRow());
    const Money price = qRound64(m_price->value() * 100);
    m_live.announce(m_live.market().list(currentUser(), item, price),
                    tr("You listed %1 at %2.").arg(QString::fromUtf8(item), formatMoney(price)));
}

} // namespace market::gui

#pragma once

#include "LiveMarket.h"
#include "Reloader.h"

#include <QtWidgets/QComboBox>
#include <QtWidgets/QDoubleSpinBox>
#include <QtWidgets/QGroupBox>
#include <QtWidgets/QLabel>
#include <QtWidgets/QListWidget>
#include <QtWidgets/QPushButton>

namespace market::gui {

/// The user picker, with that user's funds and inventory, from which items are listed.
class AccountPanel : public QGroupBox
{
    Q_OBJECT

public:
    explicit AccountPanel(LiveMarket &live);

Q_SIGNALS:
    void userChosen(const QByteArray &id);

private:
    void arrange();
    [[nodiscard]] QByteArray currentUser() const { return m_ids.value(m_picker->currentIndex()); }
    kv::Pending<QStringList> labelsOf(QByteArrayList ids);
    kv::Pending<void> checkChangedUsers();
    kv::Pending<void> loadUsers();
    kv::Pending<void> loadAccount();
    void showAccount(const User &user);
    void listChosenItem();

    LiveMarket &m_live;
    QComboBox *m_picker = new QComboBox;
    QLabel *m_funds = new QLabel;
    QListWidget *m_inventory = new QListWidget;
    QDoubleSpinBox *m_price = new QDoubleSpinBox;
    QPushButton *m_list = new QPushButton(tr("&List for sale"));
    QByteArrayList m_ids; ///< Sorted, as in the picker.
    QSet<QByteArray> m_changedIds;
    QByteArrayList m_items;
    Reloader m_users{[this] { return loadUsers(); }};
    Reloader m_changes{[this] { return checkChangedUsers(); }};
    Reloader m_account{[this] { return loadAccount(); }};
};

} // namespace market::gui

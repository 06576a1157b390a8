#pragma once

namespace battery_monitor
{

struct Alarm
{
  virtual ~Alarm() = default;
  virtual void raise(double volts) = 0;
};

/// Raises the alarm once, when the pack first falls below 3.3 V a cell.
class Monitor
{
public:
  Monitor(int cells, Alarm & alarm) : threshold_(3.3 * cells), alarm_(alarm) {}

  void sample(double volts)
  {
    if (volts < threshold_ && !raised_) {
      raised_ = true;
      alarm_.raise(volts);
    }
  }

private:
  double threshold_;
  Alarm & alarm_;
  bool raised_ = false;
};

}  // namespace battery_monitor

<library path=".">
  <class name="TestExplorer" type="gtest_explorer.rqt.plugins.TestExplorer" base_class_type="rqt_gui_py::Plugin">
    <description>Browse, run and debug Google Test cases.</description>
    <qtgui>
      <group>
        <label>Testing</label>
        <icon type="theme">folder</icon>
        <statustip>Plugins for running tests.</statustip>
      </group>
      <label>Test Explorer</label>
      <icon type="theme">system-run</icon>
      <statustip>Browse, run and debug Google Test cases.</statustip>
    </qtgui>
  </class>
  <class name="TestRuns" type="gtest_explorer.rqt.plugins.TestRuns" base_class_type="rqt_gui_py::Plugin">
    <description>Stored runs, their timelines, and the slowest and flakiest cases.</description>
    <qtgui>
      <group>
        <label>Testing</label>
        <icon type="theme">folder</icon>
        <statustip>Plugins for running tests.</statustip>
      </group>
      <label>Test Runs</label>
      <icon type="theme">document-open-recent</icon>
      <statustip>Stored runs, their timelines, and the slowest and flakiest cases.</statustip>
    </qtgui>
  </class>
</library>

"""Models of the parts. Each follows another source than the firmware's driver does, so that each checks the other.

Part: the driver's source / the model's source.

MPU-6050, 6500, 9250, 9255, ICM-20689 and clones: LiquidCGS/FastIMU / InvenSense's register maps,
    ElectronicCats/mpu6050, wollewald/MPU9250_WE
MPU6886: M5Stack's driver / tuupola/micropython-mpu6886
ICM-42688-P: `inv_icm42600` in Linux, and Betaflight for the range switching / finani/ICM42688, ArduPilot #25332
ICM-20948: InvenSense's `Icm20948Defs.h`, with the model's filter codes / wollewald/ICM20948_WE
BMI160: boschsensortec/BMI160_SensorAPI / hanyazou/BMI160-Arduino
LSM6DS family: micropython-lib's `lsm6dsox`, ST's `lsm6dso32_reg.h` / ST's lsm6dso-pid, pololu/lsm6-arduino
QMI8658: the settings of programs that use SensorLib's `SensorQMI8658` / an ESPHome component's `qmi8658` registers
TB6612: its datasheet / SparkFun's Arduino library, adafruit/Adafruit_CircuitPython_Motor
DRV8833: TI's support forum / Adafruit_CircuitPython_Motor, xeta05's library for Mbed
DRV8838: forum.pololu.com/t/7822 / the same, SKNMIPSA/IE-TANK-KIT-1
L298N: dprg.org's account of its drive modes / MotorDrive298 for Mbed, filippo-bilardo/L298N_2M
DRV8871: TI's truth table as others quote it, Adafruit's guide / a user's measurements in TI's support forum
AT8236: Yahboom's manual / the Verilog driver `at8236_pwm`
MX1508: fanfanlatulipe26/FS_MX1508 / Saeterncj/MX1508
BTS7960: the IBT-2 module's guide, Electronics Stack Exchange 380144 / luisllamasbinaburo/Arduino-BTS7960
BALA2 base: m5stack/uiflow-micropython / M5Stack's Arduino example
Steppers: MicroPython's rp2_pio.c and esp32_rmt.c / the drivers' published timing

An IMU's model has its id, its state at power-up, reset, banks, sample rate, ranges and byte order. Lag, noise and bias
belong to the physics. A bridge's model is its truth table, with floating inputs taken as low.
"""

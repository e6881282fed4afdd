"""The model of the Pico W's radio chip, against the rules of cyw43-driver's cyw43_ll.c."""

import struct

from rp2040py.external.cyw43 import bus

from teeter_sim.board.air import Air
from teeter_sim.emulated.wireless import RadioChip


def test_the_driver_never_runs_out_of_credit_however_many_frames_come_in():
    chip, credit = RadioChip(Air()), 1
    for sent in range(600):
        assert credit != sent % 256  # or the driver would wait for a second, and drop its frame
        frame = struct.pack("<HHBB58x", 64, 64 ^ 0xFFFF, sent % 256, bus.DATA_HEADER)
        chip.write_register(bus.WLAN_FUNCTION, 0, len(frame), int.from_bytes(frame, "little"))
        chip.queue_rx_ethernet_frame(bytes(60))
        while status := chip.read_register(bus.BUS_FUNCTION, bus.SPI_STATUS_REGISTER, 4) & bus.STATUS_F2_PKT_LEN_MASK:
            size = status >> bus.STATUS_F2_PKT_LEN_SHIFT
            offered = chip.read_register(bus.WLAN_FUNCTION, 0, size).to_bytes(size, "little")[9]
            if (offered - credit) % 256 <= 20:  # it ignores a longer step
                credit = offered
